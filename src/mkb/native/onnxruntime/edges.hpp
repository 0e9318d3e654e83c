// Finds the conversions of layout that ONNX Runtime has put at the edges of an optimized graph.
//
// It computes convolutions and poolings on blocks of channels (NCHWc) or with the channels last. Alone, such an
// operator converts its input and its output on every call, which a network of them does only at its ends.
#pragma once

#include "graph.hpp"

namespace onnx {

struct Split {
  Nodes entry, core, exit;
};

inline Split split_off_edges(const Graph& optimized, const Graph& stated) {
  // The optimizer moves and merges transposes, so a task's own could not be told from those that it adds.
  const bool transposes = stated.has("Transpose");
  const auto converts = [&](const Node& node, std::string_view reorder) {
    return (node.type == reorder && !node.channels_last) || (node.type == "Transpose" && !transposes);
  };
  const auto is_read = [&](std::string_view name) {
    return std::any_of(optimized.nodes.begin(), optimized.nodes.end(),
                       [&](const Node& node) { return among(node.inputs, name); });
  };
  Split split;
  for (const Node& node : optimized.nodes) {
    const bool enters = converts(node, "ReorderInput") && among(optimized.inputs, node.inputs.at(0)) &&
                        !among(optimized.outputs, node.outputs.at(0));
    const bool leaves = converts(node, "ReorderOutput") && !is_read(node.outputs.at(0));
    (enters ? split.entry : leaves ? split.exit : split.core).push_back(&node);
  }
  return split;
}

}  // namespace onnx
