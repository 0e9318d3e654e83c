// A layer between DequantizeLinear and QuantizeLinear nodes, as integer sums and a scale for each output channel.
#pragma once

#include "graph.hpp"

namespace kernels {

// Output channel c is round((bias[c] + the sum of weights times the input's bytes) * scales[c]) + out.zero_point.
struct QdqLayer {
  int input;  // Among the graph's.
  Activation in, out;
  ChannelWeights weights;
  std::vector<double> bias;  // It makes up for the input's zero point too.
  std::vector<double> scales;
};

KERNELS_SETUP inline const Shape& weight_shape(const mkb::Op& op, const GraphNode& layer) {
  return constant(op, writer(op, layer.inputs[1], "DequantizeLinear").inputs[0]).shape();
}

// A bias as real numbers. It is a float constant, a dequantized constant, or zeros if `name` is empty.
KERNELS_SETUP inline std::vector<double> read_bias(const mkb::Op& op, const std::string& name, int64_t channels) {
  std::vector<double> bias(channels);
  if (const GraphNode* node = find_writer(op, name, "DequantizeLinear")) {
    const Shape& shape = constant(op, node->inputs[0]).shape();
    const Integers values = integers(op, *node, 0), zero_points = integers(op, *node, 2);
    require(values.size == 1 || (values.size == channels && shape.back() == channels),
            "the bias needs one value for each output channel");
    const std::vector<float> scales = for_each_channel(float_values(op, node->inputs[1]), channels);
    for (int64_t c = 0; c < channels; ++c) {
      bias[c] = (static_cast<double>(values[c % values.size]) - zero_points[c % zero_points.size]) * scales[c];
    }
  } else if (!name.empty()) {
    const std::vector<float> values = for_each_column(op, name, channels);
    bias.assign(values.begin(), values.end());
  }
  return bias;
}

// `layer` multiplies its first input by the weights, whose output channels lie along `channel_axis`.
KERNELS_SETUP inline QdqLayer read_qdq(const mkb::Op& op, const GraphNode& layer, size_t channel_axis,
                                       const std::string& bias_name) {
  const GraphNode& x = writer(op, layer.inputs[0], "DequantizeLinear");
  const GraphNode& w = writer(op, layer.inputs[1], "DequantizeLinear");
  const Shape& shape = weight_shape(op, layer);
  const int64_t channels = shape[channel_axis];
  const std::vector<float> given = float_values(op, w.inputs[1]);
  require(w.attr<int64_t>("block_size", 0) == 0 &&
              (given.size() == 1 || resolve_axis(w.attr<int64_t>("axis", 1), shape) == channel_axis),
          "the weights need one scale, or one for each output channel");

  QdqLayer result;
  result.input = graph_input(op, x.inputs[0]);
  result.in = read_activation(op, x, op.input(result.input));
  result.out = read_activation(op, writer(op, result_name(op), "QuantizeLinear"), op.output(0));
  result.weights = read_weights(integers(op, w, 0), integers(op, w, 2), channels, channel_axis == 0);
  const std::vector<float> scales = for_each_channel(given, channels);
  const std::vector<double> bias = read_bias(op, bias_name, channels);
  for (int64_t c = 0; c < channels; ++c) {
    const double unit = static_cast<double>(result.in.scale) * scales[c];
    const double start = (bias[c] ? bias[c] / unit : 0) - result.in.zero_point * result.weights.sum(c);
    require(std::abs(start) + 128. * 128 * result.weights.depth <= INT32_MAX, "a bias is too large for 32-bit sums");
    result.bias.push_back(start);
    result.scales.push_back(unit / result.out.scale);
  }
  return result;
}

}  // namespace kernels
