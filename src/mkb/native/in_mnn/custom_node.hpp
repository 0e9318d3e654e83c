// A node that the converter kept as an Extra operator: ONNX's attributes, and what mnn/custom.py adds to them.
#pragma once

#include "in_mnn/prelude.hpp"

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

  std::string onnx_operator() const { return text("mkb.operator"); }
  std::string kernel() const { return text("mkb.kernel"); }  // Which of several is to run it.

  // For each of ONNX's inputs or outputs, its mkb::DType or kOmitted. MNN's operator has only those that are there.
  std::vector<int> input_types() const { return integers("mkb.inputs"); }
  std::vector<int> output_types() const { return integers("mkb.outputs"); }

  // Of the inputs and then the outputs, as they were when the model was converted.
  Shapes shapes() const { return unflatten(integers("mkb.shapes")); }
  // The same as the kernel is to see them, where that differs. Otherwise none.
  Shapes seen_shapes() const { return unflatten(integers("mkb.seen")); }

  bool was_converted_for(const std::vector<MNN::Tensor*>& inputs) const {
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

// Gives a custom node's outputs the shapes that they had when the model was converted.
class CustomShapes : public MNN::SizeComputer {
 public:
  bool onComputeSize(const MNN::Op* op, const std::vector<MNN::Tensor*>& inputs,
                     const std::vector<MNN::Tensor*>& outputs) const override {
    if (!CustomNode::is(op)) return false;
    const CustomNode node(op);
    Shapes shapes = node.shapes();
    shapes.erase(shapes.begin(), shapes.begin() + inputs.size());
    if (!node.was_converted_for(inputs)) shapes = at_other_shapes(node, inputs);
    if (shapes.size() != outputs.size()) return false;

    std::vector<int> types = node.output_types();
    types.erase(std::remove(types.begin(), types.end(), CustomNode::kOmitted), types.end());
    for (size_t i = 0; i < outputs.size(); ++i) {
      halide_buffer_t& buffer = outputs[i]->buffer();
      buffer.type = DType(types.at(i)) == DType::Float32 ? halide_type_of<float>() : halide_type_of<int32_t>();
      buffer.dimensions = shapes[i].size();
      for (int axis = 0; axis < buffer.dimensions; ++axis) outputs[i]->setLength(axis, shapes[i][axis]);
      MNN::TensorUtils::getDescribe(outputs[i])->dimensionFormat = MNN::MNN_DATA_FORMAT_NCHW;
    }
    return true;
  }

 private:
  // The outputs' shapes, or none if they cannot be told.
  virtual Shapes at_other_shapes(const CustomNode&, const std::vector<MNN::Tensor*>&) const { return {}; }
};

}  // namespace mkb::mnn
