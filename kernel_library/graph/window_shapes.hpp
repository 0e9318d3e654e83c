// The shapes that come of sliding a window over an image or a signal, and of sampling one.
#pragma once

#include "../shared/window.hpp"
#include "layout_shapes.hpp"

namespace kernels::graph {

// The spatial extents of the output of a convolution, a transposed one or a pooling.
KERNELS_SETUP inline Shape window_positions(const Node& node, const Shape& taps) {
  Shape extents = spatial(node.operand(0).shape);
  const size_t rank = extents.size();
  const Shape strides = node.attr("strides", Shape(rank, 1)), dilations = node.attr("dilations", Shape(rank, 1));
  const Shape extra = node.attr("output_padding", Shape(rank));
  const std::string auto_pad = node.attr<std::string>("auto_pad", "NOTSET");
  const Shape pads = auto_pad == "NOTSET" ? node.attr("pads", Shape(2 * rank)) : Shape(2 * rank);
  const bool same = among(auto_pad, " SAME_LOWER SAME_UPPER ");
  for (size_t i = 0; i < rank; ++i) {
    const int64_t image = extents[i], stride = strides.at(i), padding = pads.at(i) + pads.at(rank + i);
    const int64_t span = (taps.at(i) - 1) * dilations.at(i) + 1, room = image + padding - span;
    require(stride > 0, "strides must be positive");
    if (node.type == "ConvTranspose") {
      extents[i] = same ? image * stride : (image - 1) * stride + extra.at(i) + span - padding;
    } else if (same) {
      extents[i] = divide_up(image, stride);
    } else {
      require(room >= 0, "the window is larger than the padded input");
      const bool partial = node.integer("ceil_mode", 0) && room % stride && round_up(room, stride) < image + pads[i];
      extents[i] = room / stride + 1 + partial;
    }
  }
  const Shape given = node.attr("output_shape", extents);
  return part(given, given.size() - std::min(given.size(), rank));
}

KERNELS_SETUP inline Shape resized(const Node& node) {
  Shape shape = node.operand(0).shape;
  const Shape axes = node.attr("axes", first_axes(shape.size())), sizes = node.integers(3, "");
  require(node.attr<std::string>("keep_aspect_ratio_policy", "stretch") == "stretch" &&
              node.attr<std::string>("coordinate_transformation_mode", "") != "tf_crop_and_resize",
          "in a graph it can neither crop nor keep an aspect ratio");
  require(!sizes.empty() || (node.operand(2).constant && node.inputs[2]->size() == static_cast<int64_t>(axes.size())),
          "it needs constant sizes or scales");
  for (size_t i = 0; i < axes.size(); ++i) {
    int64_t& extent = shape[resolve_axis(axes[i], shape)];
    extent =
        sizes.empty() ? static_cast<int64_t>(extent * static_cast<float>(node.inputs[2]->element(i))) : sizes.at(i);
  }
  return shape;
}

KERNELS_SETUP inline Shape spectrogram_shape(const Node& node) {
  const Shape& signal = node.operand(0).shape;
  const int64_t step = std::max<int64_t>(node.integers(1, "").at(0), 1);
  const int64_t frame = node.input(2) ? node.inputs[2]->size() : node.integers(3, "").at(0);
  return {signal.at(0), (signal.at(1) - frame) / step + 1, node.integer("onesided", 1) ? frame / 2 + 1 : frame, 2};
}

// Empty for any other operator.
KERNELS_SETUP inline Shapes window_shapes(const Node& node) {
  const std::string& type = node.type;
  const Shape& x = node.operand(0).shape;
  if (among(type, " Conv ConvTranspose ")) {
    const Shape& w = node.operand(1).shape;
    const int64_t channels = type == "Conv" ? w.at(0) : w.at(1) * node.integer("group", 1);
    return {joined({x.at(0), channels}, window_positions(node, spatial(w)))};
  }
  if (among(type, " AveragePool MaxPool ")) {
    return Shapes(2, joined(part(x, 0, 2), window_positions(node, node.attr<Shape>("kernel_shape", {}))));
  }
  if (among(type, " GlobalAveragePool GlobalMaxPool ")) return {joined(part(x, 0, 2), Shape(spatial(x).size(), 1))};
  if (type == "Resize") return {resized(node)};
  if (type == "STFT") return {spectrogram_shape(node)};
  if (type == "GridSample") return {joined(part(x, 0, 2), part(node.operand(1).shape, 1, x.size() - 1))};
  if (type == "RoiAlign") {
    return {{node.operand(1).shape.at(0), x.at(1), node.integer("output_height", 1), node.integer("output_width", 1)}};
  }
  return {};
}

}  // namespace kernels::graph
