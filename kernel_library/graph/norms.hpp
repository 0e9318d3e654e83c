// Recognises LayerNorm and RMSNorm over the last axis, as one node or as several, and plans them.
#pragma once

#include "../layers/norms.hpp"
#include "planner.hpp"
#include "shapes.hpp"

namespace kernels::graph {

// A node of type "Norm". Its second output, if it has one, is x + residual.
struct Normalising : Fusion {
  enum Input { kX, kGain, kBias, kResidual };

  Normalising(bool centres, float epsilon)
      : kind(centres ? layers::Norm::Layer : layers::Norm::Rms), epsilon(epsilon) {}
  layers::Norm::Kind kind;
  float epsilon;
};

// The value that this one is the mean of, over the last axis.
KERNELS_SETUP inline Value* averaged(const Value* value) {
  const Node* mean = made_by(value, "ReduceMean");
  if (!mean || value->rank() == 0 || value->rank() != mean->inputs[0]->rank()) return nullptr;
  const std::vector<bool> axes = axes_reduced(*mean);
  return axes.back() && std::count(axes.begin(), axes.end(), true) == 1 ? mean->inputs[0] : nullptr;
}

// The value v for which this one is 1 / sqrt(v).
KERNELS_SETUP inline Value* under_inverse_root(const Value* value) {
  const auto is = [](const Value* operand, double number) {
    return operand->is_scalar() && operand->element(0) == number;
  };
  const Node *power = made_by(value, "Pow"), *quotient = made_by(value, "Div"),
             *reciprocal = made_by(value, "Reciprocal");
  if (power && is(power->inputs[1], -.5)) return power->inputs[0];
  const Value* root = reciprocal                               ? reciprocal->inputs[0]
                      : quotient && is(quotient->inputs[0], 1) ? quotient->inputs[1]
                                                               : nullptr;
  return made_by(root, "Sqrt") ? root->writer->inputs[0] : nullptr;
}

// The value x for which this one is x - mean(x).
KERNELS_SETUP inline Value* before_centring(const Value* value) {
  const Node* difference = made_by(value, "Sub");
  return difference && averaged(difference->inputs[1]) == difference->inputs[0] ? difference->inputs[0] : nullptr;
}

// Whether a constant has one value for each element of a row of x.
inline bool is_row_of(const Value* value, const Value* x) {
  return lies_along(value, x->shape, x->rank() - 1) && value->size() == x->shape.back();
}

// Makes one node of x / sqrt(mean(x * x) + epsilon), where x may have been centred.
KERNELS_SETUP inline bool respell_division(Model& model, Node& node, Value* x, const Value* under_root) {
  const Shifted padded = as_shifted(under_root);
  Value* squares = averaged(padded.term);
  if (!squares || x->shape != node.output()->shape) return false;
  const Multiplied square = as_multiplied(squares, x);
  Value* raw = before_centring(x);
  // Some exporters centre x once for the variance, and once more for the result.
  const bool centred_twice = raw && square.is(square.terms[0], 2, 1) && before_centring(square.terms[0]) == raw;
  if (!square.is(x, 2, 1) && !centred_twice) return false;
  model.rewrite(node, "Norm", {raw ? raw : x, nullptr, nullptr, nullptr},
                std::make_shared<Normalising>(raw, padded.addend));
  return true;
}

KERNELS_SETUP inline void respell_norm(Model& model, Node& node) {
  if (!node.output() || node.output()->dtype != kReal || node.output()->rank() == 0) return;
  Value* x = node.inputs[0];
  if (among(node.type, " LayerNormalization RMSNormalization ")) {
    const bool plain = std::count(node.outputs.begin(), node.outputs.end(), nullptr) + 1 == int(node.outputs.size()) &&
                       resolve_axis(node.integer("axis", -1), x->shape) + 1 == x->shape.size();
    if (!plain || !is_row_of(node.inputs[1], x) || (node.input(2) && !is_row_of(node.inputs[2], x))) return;
    node.outputs.resize(1);
    return model.rewrite(node, "Norm", {x, node.inputs[1], node.input(2), nullptr},
                         std::make_shared<Normalising>(node.type == "LayerNormalization", node.attr("epsilon", 1e-5f)));
  }
  if (node.type == "Div" && made_by(node.inputs[1], "Sqrt"))
    respell_division(model, node, x, node.inputs[1]->writer->inputs[0]);
  for (int side = 0; side < 2 && among(node.type, " Add Mul "); ++side) {
    Value *first = node.inputs[side], *second = node.inputs[!side];
    if (node.type == "Mul" && respell_division(model, node, first, under_inverse_root(second))) return;
    const Node* norm = made_only_by(first, "Norm");
    const int place = node.type == "Mul" ? Normalising::kGain : Normalising::kBias;
    if (!norm || !is_row_of(second, first) || norm->inputs[place] || norm->inputs[Normalising::kBias]) continue;
    std::vector<Value*> inputs = norm->inputs;
    inputs[place] = second;
    model.rewrite(node, "Norm", inputs, norm->fusion);
  }
}

// Makes a norm in the pass that adds its input up, if no layer has taken that sum.
KERNELS_SETUP inline void fuse_residual(Model& model, Node& node) {
  Value* sum = node.type == "Norm" ? node.inputs[Normalising::kX] : nullptr;
  Node* add = made_by(sum, "Add");
  if (!add || add->inputs[0]->shape != sum->shape || add->inputs[1]->shape != sum->shape) return;
  Model::move_output(node, *add);
  add->outputs = {add->outputs[1], sum->is_private() ? nullptr : sum};
  model.rewrite(*add, "Norm", {add->inputs[0], node.inputs[1], node.inputs[2], add->inputs[1]}, node.fusion);
}

KERNELS_SETUP inline void plan_norm(Planner& planner, const Node& node) {
  const Shape order = row_major(node.output()->rank());
  const Strided x = planner.rows(planner.find(node.inputs[Normalising::kX]), order);
  const Strided residual = planner.rows(planner.find(node.inputs[Normalising::kResidual]), order);
  const Strided y = planner.make_rows(node.output(), order);
  const Strided sum = planner.make_rows(node.outputs.size() > 1 ? node.outputs[1] : nullptr, order);
  layers::NormOperands fixed;
  fixed.x_stride = x.row_stride(), fixed.y_stride = y.row_stride();
  fixed.residual_stride = residual.row_stride(), fixed.sum_stride = sum.row_stride();
  Program& program = planner.program;
  fixed.gain = program.use(planner.find(node.inputs[Normalising::kGain])).get();
  fixed.bias = program.use(planner.find(node.inputs[Normalising::kBias])).get();
  const Normalising& norm = node.as<Normalising>();
  const layers::Norm layer(planner.op, norm.kind, x.rows(), x.shape.back(), norm.epsilon);
  const std::array at{program.use(x), program.use(residual), program.use(y), program.use(sum)};
  program.add([layer, fixed, at](const mkb::Op& op) {
    layers::NormOperands operands = fixed;
    operands.x = at[0].get(), operands.residual = at[1].get(), operands.y = at[2].get(), operands.sum = at[3].get();
    layer.run(op, operands);
  });
}

}  // namespace kernels::graph
