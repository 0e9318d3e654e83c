// Reads the parts of a quantized graph: its nodes, scales, zero points and weights.
#pragma once

#include "../shared/shape.hpp"

namespace kernels {

using mkb::DType;
using mkb::GraphNode;

// The node that writes the tensor `name`, if it is of the given type.
KERNELS_SETUP inline const GraphNode* find_writer(const mkb::Op& op, const std::string& name, const char* type) {
  const GraphNode* node = op.writer(name);
  return node && node->type == type ? node : nullptr;
}

KERNELS_SETUP inline const GraphNode& writer(const mkb::Op& op, const std::string& name, const char* type) {
  if (const GraphNode* node = find_writer(op, name, type)) return *node;
  throw std::invalid_argument("this kernel needs '" + name + "' to come from a " + type + " node");
}

// The name of the graph's one output.
KERNELS_SETUP inline const std::string& result_name(const mkb::Op& op) {
  require(!op.nodes().empty() && op.output_count() == 1, "this kernel takes a graph of several nodes with one output");
  const std::string& name = op.nodes().back().outputs[0];
  require(op.output_index(name) == 0, "the graph's last node must write its output");
  return name;
}

KERNELS_SETUP inline int graph_input(const mkb::Op& op, const std::string& name) {
  if (const int index = op.input_index(name); index >= 0) return index;
  throw std::invalid_argument("this kernel needs '" + name + "' to be an input of the graph");
}

KERNELS_SETUP inline const mkb::Tensor& constant(const mkb::Op& op, const std::string& name) {
  if (const int index = op.input_index(name); index >= 0 && op.input(index).is_constant()) return op.input(index);
  throw std::invalid_argument("this kernel needs '" + name + "' to be a constant");
}

KERNELS_SETUP inline std::vector<float> float_values(const mkb::Op& op, const std::string& name) {
  const mkb::Tensor& tensor = constant(op, name);
  require(tensor.dtype() == DType::Float32, "scales and float biases must be float32");
  return {tensor.data<float>(), tensor.data<float>() + tensor.size()};
}

// A constant of any integer type.
struct Integers {
  const void* data = nullptr;  // Null stands for zeros.
  DType dtype = DType::Int32;
  int64_t size = 1;

  int32_t operator[](int64_t i) const {
    if (!data) return 0;
    if (dtype == DType::Int8) return static_cast<const int8_t*>(data)[i];
    if (dtype == DType::UInt8) return static_cast<const uint8_t*>(data)[i];
    if (dtype == DType::Int4) return ((static_cast<const uint8_t*>(data)[i / 2] >> i % 2 * 4 & 15) ^ 8) - 8;
    return static_cast<const int32_t*>(data)[i];
  }
};

// A node's input, or zeros where it is omitted.
KERNELS_SETUP inline Integers integers(const mkb::Op& op, const GraphNode& node, int index) {
  if (!node.has_input(index)) return {};
  const mkb::Tensor& tensor = constant(op, node.inputs[index]);
  require(tensor.dtype() != DType::Float32 && tensor.dtype() != DType::Float16, "quantized values must be integers");
  return {tensor.data<void>(), tensor.dtype(), tensor.size()};
}

// One value for each of `channels`, from a list that has that many or one for all.
template <class T>
KERNELS_SETUP std::vector<T> for_each_channel(std::vector<T> values, int64_t channels) {
  if (values.size() == 1) values.resize(channels, T{values[0]});
  require(static_cast<int64_t>(values.size()) == channels, "expected one value in all, or one for each output channel");
  return values;
}

// The same from a float constant that is broadcast over a product's rows.
KERNELS_SETUP inline std::vector<float> for_each_column(const mkb::Op& op, const std::string& name, int64_t columns) {
  const mkb::Tensor& tensor = constant(op, name);
  require(tensor.size() == 1 || tensor.shape().back() == tensor.size(), "a scale or bias must be alike for all rows");
  return for_each_channel(float_values(op, name), columns);
}

// How the bytes of an input or output stand for numbers.
struct Activation {
  float scale;
  int zero_point;  // Of the signed bytes that the kernels compute on.
  bool is_unsigned;
};

// `node` is the QuantizeLinear that writes `tensor`, or the DequantizeLinear that reads it.
KERNELS_SETUP inline Activation read_activation(const mkb::Op& op, const GraphNode& node, const mkb::Tensor& tensor) {
  const bool is_unsigned = tensor.dtype() == DType::UInt8;
  require(is_unsigned || tensor.dtype() == DType::Int8, "quantized inputs and outputs must be int8 or uint8");
  const std::vector<float> scales = float_values(op, node.inputs[1]);
  require(scales.size() == 1 && scales[0] > 0, "an input or output needs one positive scale for the whole tensor");
  return {scales[0], integers(op, node, 2)[0] - (is_unsigned ? 128 : 0), is_unsigned};
}

inline int8_t without_zero_point(int32_t weight, int32_t zero_point) {
  const int32_t value = weight - zero_point;
  require(value == static_cast<int8_t>(value),
          "each weight less its zero point must fit in int8, as symmetric ones do");
  return value;
}

// Weights without their zero points, with each output channel's together.
struct ChannelWeights {
  int64_t channels = 0, depth = 0;
  std::vector<int8_t> values;

  const int8_t* of(int64_t channel) const { return values.data() + channel * depth; }
  int64_t sum(int64_t channel) const { return std::accumulate(of(channel), of(channel + 1), int64_t{0}); }
};

// The channels lie along the first axis of `weights`, or else along the second of two.
KERNELS_SETUP inline ChannelWeights read_weights(const Integers& weights, const Integers& zero_points, int64_t channels,
                                                 bool channels_first) {
  require(channels > 0 && weights.size > 0, "the weights must not be empty");
  require(zero_points.size == 1 || zero_points.size == channels,
          "weights need one zero point, or one for each channel");
  ChannelWeights result{channels, weights.size / channels, std::vector<int8_t>(weights.size)};
  require(result.depth <= 1 << 16, "a sum of more than 65,536 products might not fit in 32 bits");
  for (int64_t channel = 0; channel < channels; ++channel) {
    const int32_t zero_point = zero_points[channel % zero_points.size];
    for (int64_t k = 0; k < result.depth; ++k) {
      const int64_t place = channel * result.depth + k;
      result.values[place] = without_zero_point(weights[channels_first ? place : k * channels + channel], zero_point);
    }
  }
  return result;
}

// The end of a graph that may add a constant to a product's columns.
struct Biased {
  std::string product, bias;  // Names. The second is empty where nothing is added.
};

// The bias is a constant, which may pass through DequantizeLinear.
KERNELS_SETUP inline Biased split_bias(const mkb::Op& op, const std::string& name) {
  const GraphNode* add = find_writer(op, name, "Add");
  if (!add) return {name, ""};
  const bool bias_first = !op.writer(add->inputs[0]) || find_writer(op, add->inputs[0], "DequantizeLinear");
  return {add->inputs[bias_first], add->inputs[!bias_first]};
}

}  // namespace kernels
