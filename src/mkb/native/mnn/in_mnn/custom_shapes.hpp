// Gives a custom node's outputs the shapes that they had when the model was converted.
#pragma once

#include "in_mnn/custom_node.hpp"
#include "in_mnn/prelude.hpp"

namespace mkb::mnn {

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
      buffer.type = declared_type(DType(types.at(i)));
      buffer.dimensions = shapes[i].size();
      for (int axis = 0; axis < buffer.dimensions; ++axis) outputs[i]->setLength(axis, shapes[i][axis]);
      MNN::TensorUtils::getDescribe(outputs[i])->dimensionFormat = MNN::MNN_DATA_FORMAT_NCHW;
    }
    return true;
  }

 private:
  // A backend at low precision stores halves, and still calls them floats.
  static halide_type_t declared_type(DType type) {
    if (type == DType::Int8) return halide_type_of<int8_t>();
    if (type == DType::UInt8) return halide_type_of<uint8_t>();
    return type == DType::Float32 || type == DType::Float16 ? halide_type_of<float>() : halide_type_of<int32_t>();
  }

  // The outputs' shapes, or none if they cannot be told.
  virtual Shapes at_other_shapes(const CustomNode&, const std::vector<MNN::Tensor*>&) const { return {}; }
};

}  // namespace mkb::mnn
