// Gives a custom node's outputs the shapes that they had when the model was converted.
#pragma once

#include "in_mnn/custom_node.hpp"
#include "in_mnn/prelude.hpp"

namespace mkb::mnn {

// Makes an output row-major, of that type and shape. A backend at low precision stores halves, and calls them floats.
inline void declare(MNN::Tensor& output, DType type, const std::vector<int>& shape) {
  halide_buffer_t& buffer = output.buffer();
  buffer.type = type == DType::Float32 || type == DType::Float16 ? halide_type_of<float>() : halide_type_of<int32_t>();
  if (type == DType::Int8) buffer.type = halide_type_of<int8_t>();
  if (type == DType::UInt8) buffer.type = halide_type_of<uint8_t>();
  buffer.dimensions = shape.size();
  for (int axis = 0; axis < buffer.dimensions; ++axis) output.setLength(axis, shape[axis]);
  MNN::TensorUtils::getDescribe(&output)->dimensionFormat = MNN::MNN_DATA_FORMAT_NCHW;
}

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
    for (size_t i = 0; i < outputs.size(); ++i) declare(*outputs[i], DType(types.at(i)), shapes[i]);
    return true;
  }

 private:
  // The outputs' shapes, or none if they cannot be told.
  virtual Shapes at_other_shapes(const CustomNode&, const std::vector<MNN::Tensor*>&) const { return {}; }
};

}  // namespace mkb::mnn
