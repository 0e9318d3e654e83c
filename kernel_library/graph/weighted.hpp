// Recognises products and convolutions with constant weights, and joins to them what their last step can do.
#pragma once

#include "../layers/transposed_convolution.hpp"
#include "activations.hpp"
#include "strided.hpp"

namespace kernels::graph {

using layers::Epilogue;

// A node of type "Linear" or "Convolution": epilogue(scales * product + biases).
struct Weighted : Fusion {
  enum Input { kX, kOperand, kGate };

  Node origin;  // The product as the task has it.
  const Value* weights;
  bool transposed = false;            // Whether a matrix has a row for each output channel.
  std::vector<float> scales, biases;  // For each output channel.
  Epilogue epilogue;
  Activation on_input;
  Shape shape;          // Of the product's own result, before any Transpose that was joined to it.
  Shape order;          // The output's axes as they lie in memory, which ends with the channels.
  Shape operand_order;  // The same for the epilogue's operand, which a later Transpose does not affect.

  bool upsamples() const { return origin.type == "ConvTranspose"; }
  bool is_plain() const { return !epilogue.activation.kind && !epilogue.combine; }
  bool is_scaled() const { return std::count(scales.begin(), scales.end(), 1) < static_cast<int64_t>(scales.size()); }

  KERNELS_SETUP layers::ImageWindow window() const {
    const Shape x = spatial(origin.inputs[0]->shape), y = spatial(shape);
    return read_window(origin, upsamples() ? y : x, upsamples() ? x : y, spatial(weights->shape));
  }

  // Multiplies the channels by a constant, or adds it.
  KERNELS_SETUP void multiply(const Value& by) {
    for (size_t c = 0; c < scales.size(); ++c)
      scales[c] *= by.element(c % by.size()), biases[c] *= by.element(c % by.size());
  }
  KERNELS_SETUP void add(const Value& addend, float factor = 1) {
    for (size_t c = 0; c < biases.size(); ++c) biases[c] += factor * addend.element(c % addend.size());
  }
};

// Whether a node transposes a matrix only to multiply by it, as tied embeddings do. Packing does that for nothing.
KERNELS_SETUP inline bool turns_weights(const Node& node) {
  if (node.type != "Transpose" || permutation(node) != Shape{1, 0} || !node.inputs[0]->constant) return false;
  const Value* y = node.output();
  return y->is_private() && y->readers[0]->type == "MatMul" && y->readers[0]->inputs[0] != y;
}

KERNELS_SETUP inline void recognise_weighted(Model& model, Node& node) {
  if (!among(node.type, " Conv ConvTranspose Gemm MatMul ")) return;
  const bool convolves = among(node.type, " Conv ConvTranspose ");
  Value* x = node.inputs[0];
  const Value *y = node.output(), *bias = node.input(2);
  const auto layer = std::make_shared<Weighted>();
  layer->weights = node.inputs[1], layer->transposed = node.integer("transB", 0);
  if (made_by(layer->weights, "Transpose") && turns_weights(*layer->weights->writer)) {
    layer->weights = layer->weights->writer->inputs[0], layer->transposed = true;
  }
  if (!layer->weights->constant || x->dtype != kReal || x->size() == 0 || y->size() == 0) return;
  if (convolves ? x->rank() > 4 : layer->weights->rank() != 2 || node.integer("transA", 0)) return;
  layer->origin = node, layer->shape = y->shape, layer->order = (convolves ? channels_last : row_major)(y->rank());
  if (layer->upsamples() && !layers::TransposedConvolution::takes(layer->window(), node.integer("group", 1))) return;
  const int64_t channels = y->shape[layer->order.back()];
  if (bias && !(convolves ? lies_along(bias, {channels}, 0) : lies_along(bias, y->shape, 1))) return;
  layer->scales.assign(channels, node.attr("alpha", 1.f)), layer->biases.assign(channels, 0);
  if (bias) layer->add(*bias, node.attr("beta", 1.f));
  model.rewrite(node, convolves ? "Convolution" : "Linear", {x, nullptr, nullptr}, layer);
}

KERNELS_SETUP inline bool join_normalization(Weighted& layer, const Node& node) {
  const size_t channels = layer.scales.size();
  for (int i = 1; i < 5; ++i) {
    if (!node.operand(i).constant || node.inputs[i]->shape != Shape(1, channels)) return false;
  }
  if (!layer.is_plain() || layer.order.back() != 1 || node.integer("training_mode", 0)) return false;
  for (size_t c = 0; c < channels; ++c) {
    const double factor =
        node.inputs[1]->element(c) / std::sqrt(node.inputs[4]->element(c) + node.attr("epsilon", 1e-5f));
    layer.scales[c] *= factor;
    layer.biases[c] = (layer.biases[c] - node.inputs[3]->element(c)) * factor + node.inputs[2]->element(c);
  }
  return true;
}

// Makes a layer do a node that reads its output as the input `side`. Returns whether it can.
KERNELS_SETUP inline bool join(Weighted& layer, const Node& node, int side, Value*& operand) {
  Epilogue& epilogue = layer.epilogue;
  const Shape& shape = node.inputs[side]->shape;
  if (node.type == "Transpose") {
    layer.order = permuted(inverse(permutation(node)), layer.order);
    return true;
  }
  if (node.output()->shape != shape) return false;
  if (const std::optional<Activation> function = side == 0 ? activation_of(node) : std::nullopt) {
    if (epilogue.activation.kind || epilogue.combine == Epilogue::Multiply) return false;
    epilogue.activation = *function;
    if (epilogue.combine) epilogue.combine = Epilogue::AddBefore;
    return true;
  }
  if (node.type == "BatchNormalization") return side == 0 && join_normalization(layer, node);
  if (!among(node.type, " Add Mul ")) return false;
  Value* other = node.inputs[!side];
  if (layer.is_plain() && lies_along(other, shape, layer.order.back())) {
    node.type == "Add" ? layer.add(*other) : layer.multiply(*other);
    return true;
  }
  if (epilogue.combine || other->size() != volume(shape)) return false;
  epilogue.combine = node.type == "Add" ? Epilogue::AddAfter : Epilogue::Multiply, operand = other;
  layer.operand_order = layer.order;
  return true;
}

// Moves a layer down to the one node that reads it, if it can do that node's work too.
KERNELS_SETUP inline void fuse_into_layer(Model& model, Node& node) {
  if (node.outputs.size() != 1) return;
  for (int side = std::min<int>(node.inputs.size(), 2) - 1; side >= 0; --side) {
    const Value* input = node.inputs[side];
    const Node* producer = made_only_by(input, "Linear") ? input->writer : made_only_by(input, "Convolution");
    if (!producer) continue;
    std::vector<Value*> inputs = producer->inputs;
    if (join(producer->as<Weighted>(), node, side, inputs[Weighted::kOperand])) {
      return model.rewrite(node, producer->type, inputs, producer->fusion);
    }
  }
}

// Makes a convolution apply an activation or a squeeze-and-excitation gate as it reads its input.
KERNELS_SETUP inline void fuse_before_convolution(Model& model, Node& node) {
  if (node.type != "Convolution") return;
  std::vector<Value*> inputs = node.inputs;
  const Value* x = inputs[Weighted::kX];
  if (!x->is_private() || !x->writer || x->constant) return;
  const Node& before = *x->writer;
  const Shape per_channel = joined(part(x->shape, 0, 2), Shape(x->rank() - 2, 1));
  if (const std::optional<Activation> function = activation_of(before)) {
    node.as<Weighted>().on_input = *function, inputs[Weighted::kX] = before.inputs[0];
  } else if (before.type == "Mul") {
    const bool gate = before.inputs[1]->shape == per_channel;
    if (before.inputs[gate]->shape != per_channel || before.inputs[!gate]->shape != x->shape) return;
    inputs[Weighted::kX] = before.inputs[!gate], inputs[Weighted::kGate] = before.inputs[gate];
  }
  model.rewrite(node, node.type, inputs, node.fusion);
}

}  // namespace kernels::graph
