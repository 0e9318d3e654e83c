// A node that the converter kept as an Extra operator: ONNX's attributes, and what mnn/custom.py adds to them.
#pragma once

#include <algorithm>

#include "MNN_generated.h"

namespace mkb::mnn {

using Shapes = std::vector<std::vector<int>>;

class CustomNode {
 public:
  static constexpr int kOmitted = -1;

  static bool is(const MNN::Op* op) { return op && op->main_as_Extra() && CustomNode(op).find("mkb.shapes"); }

  explicit CustomNode(const MNN::Op* op) : extra_(op->main_as_Extra()) {}

  const MNN::Attribute* find(const std::string& key) const {
    if (!extra_->attr()) return nullptr;
    for (const MNN::Attribute* attribute : *extra_->attr()) {
      if (attribute->key() && attribute->key()->str() == key) return attribute;
    }
    return nullptr;
  }

  std::string text(const std::string& key) const {
    const MNN::Attribute* attribute = find(key);
    return attribute && attribute->s() ? attribute->s()->str() : "";
  }

  std::vector<int> integers(const std::string& key) const {
    const MNN::Attribute* attribute = find(key);
    const auto* values = attribute && attribute->list() ? attribute->list()->i() : nullptr;
    return values ? std::vector<int>(values->begin(), values->end()) : std::vector<int>{};
  }

  std::vector<std::string> texts(const std::string& key) const {
    const MNN::Attribute* attribute = find(key);
    const auto* values = attribute && attribute->list() ? attribute->list()->s() : nullptr;
    std::vector<std::string> texts;
    for (size_t i = 0; values && i < values->size(); ++i) texts.push_back(values->Get(i)->str());
    return texts;
  }

  // A model of this node alone, in MNN's own operators. Empty unless it was exported with one.
  std::string stock() const { return text("mkb.stock"); }
  std::string onnx_operator() const { return text("mkb.operator"); }
  std::string kernel() const { return text("mkb.kernel"); }  // Which of several is to run it.

  // For each of ONNX's inputs or outputs, its mkb::DType or kOmitted. MNN's operator has only those that are there.
  std::vector<int> input_types() const { return integers("mkb.inputs"); }
  std::vector<int> output_types() const { return integers("mkb.outputs"); }

  // Of the inputs and then the outputs, as they were when the model was converted.
  Shapes shapes() const { return unflatten(integers("mkb.shapes")); }
  // The same as the kernel is to see them, where that differs. Otherwise none.
  Shapes seen_shapes() const { return unflatten(integers("mkb.seen")); }

  template <class Tensors>
  bool was_converted_for(const Tensors& inputs) const {
    const auto converted = shapes();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i]->shape() != converted.at(i)) return false;
    }
    return true;
  }

 private:
  static Shapes unflatten(const std::vector<int>& ranks_and_extents) {
    Shapes shapes;
    for (size_t at = 0; at < ranks_and_extents.size();) {
      std::vector<int>& shape = shapes.emplace_back(ranks_and_extents[at++]);
      for (int& extent : shape) extent = ranks_and_extents.at(at++);
    }
    return shapes;
  }

  const MNN::Extra* extra_;
};

}  // namespace mkb::mnn
