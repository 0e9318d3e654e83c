// The passes that turn a task's nodes into the ones that are planned.
#pragma once

#include "attention.hpp"
#include "convolutions.hpp"
#include "folding.hpp"
#include "norms.hpp"
#include "quantized.hpp"

namespace kernels::graph {

// Finds every shape, computes what is known already, and drops the nodes that change nothing.
KERNELS_SETUP inline void analyse(Model& model, Folded& folded) {
  model.visit([&](Node& node) {
    infer(node);
    // Quantized weights stay as they are, until it is known whether a kernel takes them so.
    if (node.type != "DequantizeLinear" && !turns_weights(node)) fold(model, node, folded);
    Value *x = node.inputs[0], *y = node.output();
    if (among(node.type, " Cast Expand Identity Reshape ") && x->shape == y->shape && x->dtype == y->dtype)
      model.bypass(y, x);
  });
}

// Replaces runs of nodes by the layers that do them at once.
KERNELS_SETUP inline void fuse(Model& model, const mkb::Op& op, Folded& folded, Packings& packings) {
  model.visit_backwards([&](Node& node) { fuse_quantized(model, node, op); });
  model.visit([&](Node& node) {
    if (!node.fusion && !turns_weights(node)) fold(model, node, folded);
  });
  for (const auto respell : {respell_activation, respell_norm, respell_rotary, respell_attention}) {
    model.visit([&](Node& node) { respell(model, node); });
  }
  model.visit([&](Node& node) { recognise_weighted(model, node), fuse_into_layer(model, node); });
  model.visit([&](Node& node) { fuse_before_convolution(model, node), fuse_residual(model, node); });
  model.visit([&](Node& node) { convolve_before_upsampling(model, node); });
  model.visit([&](Node& node) { fuse_inverted_residual(model, node, packings, op.threads()); });
}

}  // namespace kernels::graph
