// Plans convolutions on channels-last images, alone or as an inverted residual.
#pragma once

#include "../layers/inverted_residual.hpp"
#include "images.hpp"
#include "linear.hpp"

namespace kernels::graph {

// A node of type "InvertedResidual". Its inputs are those of a convolution, and a second output has the channels'
// means.
struct Stacked : Fusion {
  std::shared_ptr<Fusion> expansion, depthwise, projection;  // Each is Weighted. The first or the last may be absent.

  const Weighted& last() const { return static_cast<Weighted&>(*(projection ? projection : depthwise)); }
};

// A convolution between dense images.
KERNELS_SETUP inline layers::ConvolutionSpec spec_of(const Weighted& layer, Packings& packings) {
  const Shape& x = layer.origin.inputs[0]->shape;
  const Window window = read_window(layer.origin, spatial(x), spatial(layer.shape), spatial(layer.weights->shape));
  return {&packings.filters(layer), window, image_of(x), image_of(layer.shape), layer.epilogue, layer.on_input};
}

KERNELS_SETUP inline layers::InvertedResidualSpec spec_of(const Stacked& stack, Packings& packings, bool with_means) {
  const auto spec = [&](const std::shared_ptr<Fusion>& layer) {
    return layer ? std::optional(spec_of(static_cast<Weighted&>(*layer), packings)) : std::nullopt;
  };
  const layers::ConvolutionSpec depthwise = *spec(stack.depthwise);
  return {spec(stack.expansion), depthwise, spec(stack.projection), with_means ? depthwise.output.channels : 0};
}

// Whether a node is a convolution with no gate, whose output has not been transposed.
inline bool can_stack(const Node* node) {
  if (!node || node->type != "Convolution" || node->inputs[Weighted::kGate]) return false;
  return node->as<Weighted>().order == channels_last(node->output()->rank());
}

// Joins to a depthwise convolution as many of its neighbours as gain by it.
KERNELS_SETUP inline void fuse_inverted_residual(Model& model, Node& node, Packings& packings, int threads) {
  if (!can_stack(&node)) return;
  Value* wide = node.output();
  Node* before = made_only_by(node.inputs[Weighted::kX], "Convolution");
  Node* after = wide->is_private() && wide->readers[0]->inputs[Weighted::kX] == wide ? wide->readers[0] : nullptr;
  const auto mean =
      std::find_if(wide->readers.begin(), wide->readers.end(), [](Node* each) { return is_global_average(*each); });
  for (Node* expansion : {can_stack(before) ? before : nullptr, static_cast<Node*>(nullptr)}) {
    for (Node* projection : {can_stack(after) ? after : nullptr, static_cast<Node*>(nullptr)}) {
      const auto stack = std::make_shared<Stacked>();
      stack->expansion = expansion ? expansion->fusion : nullptr, stack->depthwise = node.fusion;
      stack->projection = projection ? projection->fusion : nullptr;
      const bool with_means = mean != wide->readers.end();
      if (!layers::InvertedResidual::suits(spec_of(*stack, packings, with_means), threads)) continue;
      Node& last = projection ? *projection : node;
      if (with_means) Model::move_output(**mean, last);
      Value* x = (expansion ? *expansion : node).inputs[Weighted::kX];
      return model.rewrite(last, "InvertedResidual", {x, last.inputs[Weighted::kOperand], nullptr}, stack);
    }
  }
}

// The tensors of a convolution or of a stack of them, which give its first and last layers their pixel strides.
class ConvolutionEdges {
 public:
  KERNELS_SETUP ConvolutionEdges(Planner& planner, const Node& node, const Weighted& weighted,
                                 layers::ConvolutionSpec& first, layers::ConvolutionSpec& last) {
    const Strided x = pixels_of(planner, node.inputs[Weighted::kX]),
                  gate = pixels_of(planner, node.inputs[Weighted::kGate]);
    const Strided operand = operand_rows(planner, node, weighted), y = planner.make_rows(node.output(), weighted.order);
    first.input.stride = x.row_stride(), first.gate_stride = gate.row_stride();
    last.output.stride = y.row_stride(), last.epilogue.operand_stride = operand.row_stride();
    Program& program = planner.program;
    at_ = {program.use(x), program.use(y), program.use(operand), program.use(gate)};
  }

  layers::ConvolutionTensors get() const { return {at_[0].get(), at_[1].get(), at_[2].get(), at_[3].get()}; }

 private:
  std::array<Address, 4> at_;
};

KERNELS_SETUP inline void plan_convolution(Planner& planner, const Node& node, Packings& packings) {
  layers::ConvolutionSpec spec = spec_of(node.as<Weighted>(), packings);
  const ConvolutionEdges edges(planner, node, node.as<Weighted>(), spec, spec);
  const auto layer = std::make_shared<layers::Convolution>(spec, planner.op.threads());
  planner.program.add([layer, edges, scratch = planner.scratch(layer->scratch())](const mkb::Op& op) {
    layer->run(op, edges.get(), scratch.get());
  });
}

KERNELS_SETUP inline void plan_inverted_residual(Planner& planner, const Node& node, Packings& packings) {
  const Value* means = node.outputs.size() > 1 ? node.outputs[1] : nullptr;
  layers::InvertedResidualSpec spec = spec_of(node.as<Stacked>(), packings, means);
  const ConvolutionEdges edges(planner, node, node.as<Stacked>().last(),
                               spec.expansion ? *spec.expansion : spec.depthwise,
                               spec.projection ? *spec.projection : spec.depthwise);
  const auto layer = std::make_shared<layers::InvertedResidual>(spec, planner.op.threads());
  const Address to_means = planner.program.use(planner.make_dense(means, row_major(means ? means->rank() : 0)));
  planner.program.add([layer, edges, to_means, scratch = planner.scratch(layer->scratch())](const mkb::Op& op) {
    layer->run(op, edges.get(), scratch.get(), to_means.get());
  });
}

}  // namespace kernels::graph
