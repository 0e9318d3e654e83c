// Recognises quantized layers, and hands each to the library's kernel for it.
#pragma once

#include "chaining.hpp"

namespace kernels::graph {

// A node of type "Quantized".
struct Delegated : Fusion {
  std::shared_ptr<Chained> kernel;
};

// The value before a constant, which may be dequantized, was added to it.
KERNELS_SETUP inline const Value* before_bias(const Value* value) {
  const Node* add = made_by(value, "Add");
  for (int side = 0; add && side < 2; ++side) {
    const Node* dequantize = made_by(add->inputs[side], "DequantizeLinear");
    if ((dequantize ? dequantize->inputs[0] : add->inputs[side])->constant) return add->inputs[!side];
  }
  return value;
}

// The kernel for a quantized layer that ends at a node, and the layer's input.
struct QuantizedLayer {
  std::string kernel;
  Value* input = nullptr;
};

KERNELS_SETUP inline QuantizedLayer quantized_layer(const Node& last) {
  const bool requantizes = last.type == "QuantizeLinear";
  const Value* result = before_bias(requantizes ? last.inputs[0] : last.output());
  const Node* node = result && !result->constant ? result->writer : nullptr;
  if (!node) return {};
  const Node *x = made_by(node->inputs[0], "DequantizeLinear"), *weights = made_by(node->input(1), "DequantizeLinear");
  if (requantizes) {
    if (!x || !weights || !among(node->type, " Conv Gemm MatMul ")) return {};
    return {node->type == "Conv" ? "QuantizedConv" : "QuantizedMatMul", x->inputs[0]};
  }
  if (node->type == "MatMul" && weights && weights->integer("block_size", 0))
    return {"BlockQuantizedMatMul", node->inputs[0]};
  for (int side = 0; node->type == "Mul" && side < 2; ++side) {
    const Node* cast = made_by(node->inputs[side], "Cast");
    const Node* product = cast ? made_by(cast->inputs[0], "MatMulInteger") : nullptr;
    const Node* rounding = product ? made_by(product->inputs[0], "DynamicQuantizeLinear") : nullptr;
    if (rounding) return {"DynamicQuantizedMatMul", rounding->inputs[0]};
  }
  return {};
}

// The nodes between a layer's input and its last node, as a graph of their own.
struct Subgraph {
  mkb::detail::Graph graph;
  std::vector<Value*> inputs;
  std::vector<const Node*> seen;

  KERNELS_SETUP void add(const Node& node, const Value* first) {
    if (std::count(seen.begin(), seen.end(), &node)) return;
    seen.push_back(&node);
    mkb::GraphNode copy = *node.source;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Value* value = node.inputs[i];
      if (!value) continue;
      copy.inputs[i] = value->name;
      if (value != first && !value->constant && value->writer && !value->writer->fusion) {
        add(*value->writer, first);
      } else if (!std::count(inputs.begin(), inputs.end(), value)) {
        inputs.push_back(value), graph.inputs.push_back(value->name);
      }
    }
    graph.nodes.push_back(copy);
  }
};

// A layer that its kernel refuses is left as it is, to be computed in floats.
KERNELS_SETUP inline void fuse_quantized(Model& model, Node& node, const mkb::Op& op) {
  const QuantizedLayer layer =
      node.outputs.size() == 1 && node.output()->size() ? quantized_layer(node) : QuantizedLayer{};
  if (!layer.input) return;
  Subgraph part;
  part.graph.outputs = {node.output()->name};
  part.add(node, layer.input);
  const auto delegated = std::make_shared<Delegated>();
  try {
    delegated->kernel = std::make_shared<Chained>(op, layer.kernel, Chained::ports(part.inputs),
                                                  Chained::ports(node.outputs), mkb::detail::Attributes{}, part.graph);
  } catch (const std::invalid_argument&) {
    return;
  }
  model.rewrite(node, "Quantized", part.inputs, delegated);
}

KERNELS_SETUP inline void plan_quantized(Planner& planner, const Node& node) {
  std::vector<Strided> inputs;
  for (const Value* value : node.inputs) inputs.push_back(planner.dense(planner.find(value)));
  const Strided y = planner.make_dense(node.output(), row_major(node.output()->rank()));
  Chained::add(planner.program, node.as<Delegated>().kernel, inputs, {y});
}

}  // namespace kernels::graph
