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
  return {&packings.filters(layer), layer.window(), image_of(x), image_of(layer.shape), layer.epilogue, layer.on_input};
}

KERNELS_SETUP inline layers::InvertedResidualSpec spec_of(const Stacked& stack, Packings& packings, bool with_means) {
  const auto spec = [&](const std::shared_ptr<Fusion>& layer) {
    return layer ? std::optional(spec_of(static_cast<Weighted&>(*layer), packings)) : std::nullopt;
  };
  const layers::ConvolutionSpec depthwise = *spec(stack.depthwise);
  return {spec(stack.expansion), depthwise, spec(stack.projection), with_means ? depthwise.output.channels : 0};
}

// Whether a node is a convolution with no gate, and neither it nor its output is transposed.
inline bool can_stack(const Node* node) {
  if (!node || node->type != "Convolution" || node->inputs[Weighted::kGate]) return false;
  return !node->as<Weighted>().upsamples() && node->as<Weighted>().order == channels_last(node->output()->rank());
}

// Makes `node` the part of a pointwise layer that reads `x`, which has the input's channels from `first` on.
KERNELS_SETUP inline std::shared_ptr<Weighted> part_of(Model& model, const Weighted& whole, const Node& node, Value* x,
                                                       int64_t first) {
  const auto layer = std::make_shared<Weighted>(whole);
  const int64_t outputs = whole.shape[1], inputs = x->shape[1];
  Value* weights = model.add_value(whole.weights->name);
  weights->shape = whole.weights->shape, weights->shape[1] = inputs;
  const Real* from = static_cast<const Real*>(whole.weights->constant) + first;
  Real* to = static_cast<Real*>(model.allocate(*weights));
  for (int64_t i = 0; i < outputs; ++i) std::copy_n(from + i * whole.weights->shape[1], inputs, to + i * inputs);
  layer->weights = weights, layer->shape = x->shape, layer->shape[1] = outputs;
  layer->origin.inputs[0] = x, layer->origin.number = node.number;
  return layer;
}

// A pointwise layer on Concat(upsampled, other) is the sum of a layer on each, and the first can run before upsampling.
KERNELS_SETUP inline void convolve_before_upsampling(Model& model, Node& node) {
  Node* concat = can_stack(&node) ? made_only_by(node.inputs[Weighted::kX], "Concat") : nullptr;
  if (!concat || concat->inputs.size() != 2 || axis_of(*concat) != 1) return;
  const Weighted whole = node.as<Weighted>();
  if (!whole.window().is_pointwise() || whole.origin.integer("group", 1) != 1) return;
  if (whole.epilogue.combine || whole.on_input.kind) return;
  for (int side : {0, 1}) {
    Node* resize = made_only_by(concat->inputs[side], "Resize");
    Value* other = concat->inputs[!side];
    if (!resize || !is_image(*resize->inputs[0]) || !is_image(*other) || !repeats_pixels(*resize)) continue;
    Value* small = resize->inputs[0];
    const auto early = part_of(model, whole, *resize, small, side ? other->shape[1] : 0);
    const auto late = part_of(model, whole, *concat, other, side ? 0 : small->shape[1]);
    early->epilogue = {}, early->biases.assign(early->biases.size(), 0);
    late->epilogue.combine = Epilogue::AddBefore, late->operand_order = late->order;
    // The three nodes change roles: the Resize convolves, the Concat resizes, and the last adds that to its own part.
    resize->output()->shape = early->shape, concat->output()->shape = late->shape;
    model.rewrite(node, "Convolution", {other, concat->output(), nullptr}, late);
    model.rewrite(*concat, "Resize", {resize->output()}, nullptr);
    concat->source = resize->source;
    return model.rewrite(*resize, "Convolution", {small, nullptr, nullptr}, early);
  }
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

template <class Layer>
KERNELS_SETUP void add_convolution(Planner& planner, const Node& node, Packings& packings) {
  layers::ConvolutionSpec spec = spec_of(node.as<Weighted>(), packings);
  const ConvolutionEdges edges(planner, node, node.as<Weighted>(), spec, spec);
  const auto layer = std::make_shared<Layer>(planner.op, spec);
  planner.program.add([layer, edges, scratch = planner.scratch(layer->scratch())](const mkb::Op& op) {
    layer->run(op, edges.get(), scratch.get());
  });
}

inline void plan_convolution(Planner& planner, const Node& node, Packings& packings) {
  if (node.as<Weighted>().upsamples()) return add_convolution<layers::TransposedConvolution>(planner, node, packings);
  add_convolution<layers::Convolution>(planner, node, packings);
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
