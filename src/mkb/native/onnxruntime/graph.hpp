// Reads the nodes of an ONNX model, and makes a model of some of them.
#pragma once

#include <algorithm>
#include <map>

#include "protobuf.hpp"

namespace onnx {

// The numbers of the fields, from onnx.proto.
constexpr int kModelIrVersion = 1, kModelGraph = 7, kModelOpset = 8;
constexpr int kGraphNode = 1, kGraphName = 2, kGraphInitializer = 5, kGraphInput = 11, kGraphOutput = 12;
constexpr int kGraphValue = 13;
constexpr int kNodeInput = 1, kNodeOutput = 2, kNodeName = 3, kNodeType = 4, kNodeAttribute = 5;
constexpr int kAttributeName = 1, kAttributeInteger = 3, kTensorName = 8;
constexpr int kValueName = 1, kValueType = 2, kTypeTensor = 1, kTypeElement = 1, kTypeShape = 2;
constexpr int kShapeAxis = 1, kAxisExtent = 1;

using Names = std::vector<std::string_view>;

inline bool among(const Names& names, std::string_view name) { return std::count(names.begin(), names.end(), name); }

struct Node {
  explicit Node(std::string_view bytes) : encoded(bytes) {
    const protobuf::Message node(bytes);
    name = node.text(kNodeName), type = node.text(kNodeType);
    inputs = node.all(kNodeInput), outputs = node.all(kNodeOutput);
    for (std::string_view each : node.all(kNodeAttribute)) {
      const protobuf::Message attribute(each);
      channels_last |= attribute.text(kAttributeName) == "channels_last" && attribute.integer(kAttributeInteger);
    }
  }

  std::string_view encoded, name, type;
  Names inputs, outputs;  // An omitted one is empty.
  bool channels_last = false;
};

using Nodes = std::vector<const Node*>;

// Returns a ValueInfoProto.
inline std::string describe(std::string_view name, int element, const std::vector<int64_t>& shape) {
  using protobuf::field;
  std::string axes;
  for (int64_t extent : shape) axes += field(kShapeAxis, field(kAxisExtent, extent));
  const std::string tensor = field(kTypeElement, element) + field(kTypeShape, axes);
  return field(kValueName, name) + field(kValueType, field(kTypeTensor, tensor));
}

// A view of an encoded model.
class Graph {
 public:
  explicit Graph(std::string_view bytes) : model_(bytes) {
    const protobuf::Message graph = model_.message(kModelGraph);
    for (std::string_view node : graph.all(kGraphNode)) nodes.emplace_back(node);
    for (std::string_view tensor : graph.all(kGraphInitializer)) {
      initializers_[protobuf::Message(tensor).text(kTensorName)] = tensor;
    }
    for (std::string_view each : graph.all(kGraphValue)) declared_[protobuf::Message(each).text(kValueName)] = each;
    for (auto [number, names] : {std::pair{kGraphInput, &inputs}, {kGraphOutput, &outputs}}) {
      for (std::string_view each : graph.all(number)) {
        const protobuf::Message value(each);
        names->push_back(value.text(kValueName));
        declared_[names->back()] = each;
        element_types[names->back()] = value.message(kValueType).message(kTypeTensor).integer(kTypeElement);
      }
    }
  }

  bool has(std::string_view type) const {
    return std::any_of(nodes.begin(), nodes.end(), [&](const Node& node) { return node.type == type; });
  }

  // Returns the tensors that the nodes read, and that are neither constants nor their own results.
  Names read_by(const Nodes& some) const {
    Names read, written;
    for (const Node* node : some) {
      for (std::string_view name : node->inputs) {
        if (!name.empty() && !initializers_.count(name) && !among(written, name) && !among(read, name)) {
          read.push_back(name);
        }
      }
      written.insert(written.end(), node->outputs.begin(), node->outputs.end());
    }
    return read;
  }

  // Returns the nodes' results that are the graph's outputs, or that its other nodes read.
  Names given_by(const Nodes& some) const {
    Names wanted = outputs, given;
    for (const Node& node : nodes) {
      if (std::count(some.begin(), some.end(), &node)) continue;
      wanted.insert(wanted.end(), node.inputs.begin(), node.inputs.end());
    }
    for (const Node* node : some) {
      for (std::string_view name : node->outputs) {
        if (!name.empty() && among(wanted, name)) given.push_back(name);
      }
    }
    return given;
  }

  // Returns a model of the nodes. `describe_input` returns the ValueInfoProto for a name.
  template <class Describe>
  std::string model_of(const Nodes& some, Describe describe_input) const {
    using protobuf::field;
    std::string graph = field(kGraphName, "part");
    auto unused = initializers_;
    for (const Node* node : some) {
      graph += field(kGraphNode, node->encoded);
      for (std::string_view name : node->inputs) {
        if (const auto constant = unused.extract(name)) graph += field(kGraphInitializer, constant.mapped());
      }
    }
    for (std::string_view name : read_by(some)) graph += field(kGraphInput, describe_input(name));
    for (std::string_view name : given_by(some)) {
      // ONNX Runtime cannot infer what a custom node of a tuned model gives.
      const bool is_custom = some.size() == 1 && some[0]->type == "Region" && declared_.count(name);
      graph += field(kGraphOutput, is_custom ? std::string(declared_.at(name)) : field(kValueName, name));
    }
    std::string model = field(kModelIrVersion, model_.integer(kModelIrVersion));
    for (std::string_view opset : model_.all(kModelOpset)) model += field(kModelOpset, opset);
    return model + field(kModelGraph, graph);
  }

  std::vector<Node> nodes;  // Each comes after those that it reads from.
  Names inputs, outputs;
  std::map<std::string_view, int> element_types;  // Of the inputs and outputs.

 private:
  protobuf::Message model_;
  std::map<std::string_view, std::string_view> initializers_, declared_;
};

}  // namespace onnx
