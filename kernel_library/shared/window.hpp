// The geometry of a window that slides over any number of spatial axes, read from a node's attributes.
#pragma once

#include "shape.hpp"

namespace kernels {

// Tap t of position p reads element p * stride + t * dilation - pad of the image.
struct WindowAxis {
  int64_t image, positions, taps, stride, dilation, pad, far_pad;

  // From the first element read to the last, with padding.
  int64_t reach() const { return (positions - 1) * stride + (taps - 1) * dilation + 1; }
};
using Window = std::vector<WindowAxis>;

inline int64_t volume(const Window& window, int64_t WindowAxis::* extent) {
  int64_t product = 1;
  for (const WindowAxis& axis : window) product *= axis.*extent;
  return product;
}

KERNELS_SETUP inline Shape spatial(const Shape& shape) {
  require(shape.size() > 2, "expected batch, channel and spatial axes");
  return Shape(shape.begin() + 2, shape.end());
}

// `image` is the input and `positions` the output, but the other way round for a transposed convolution. The output's
// shape is given, and already reflects ceil_mode and the padding at the far end.
template <class Node>  // An mkb::Op or an mkb::GraphNode.
KERNELS_SETUP Window read_window(const Node& op, const Shape& image, const Shape& positions, const Shape& taps) {
  const size_t rank = image.size();
  const Shape strides = op.attr("strides", Shape(rank, 1)), dilations = op.attr("dilations", Shape(rank, 1));
  const Shape pads = op.attr("pads", Shape(2 * rank)), extra = op.attr("output_padding", Shape(rank));
  require(positions.size() == rank && taps.size() == rank && strides.size() == rank && dilations.size() == rank &&
              pads.size() == 2 * rank && extra.size() == rank,
          "the window's attributes do not match the number of spatial axes");
  const std::string auto_pad = op.template attr<std::string>("auto_pad", "NOTSET");
  const bool centred =
      auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER" || !op.template attr<Shape>("output_shape", {}).empty();
  Window window;
  for (size_t i = 0; i < rank; ++i) {
    WindowAxis axis{image[i], positions[i], taps[i], strides[i], dilations[i], pads[i], pads[rank + i]};
    if (auto_pad == "VALID") axis.pad = axis.far_pad = 0;
    require(axis.positions > 0 && axis.taps > 0 && axis.stride > 0 && axis.dilation > 0,
            "extents, strides and dilations must be positive");
    require(axis.pad >= 0, "pads must not be negative");
    if (centred) {
      const int64_t total = std::max<int64_t>(axis.reach() + extra[i] - axis.image, 0);
      axis.pad = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
      axis.far_pad = total - axis.pad;
    }
    window.push_back(axis);
  }
  return window;
}

constexpr int32_t kPadding = -1;

// The element of the image that a tap of a position reads, or kPadding. All three count over the first `rank` axes.
KERNELS_SETUP inline int64_t locate(const Window& window, size_t rank, int64_t position, int64_t tap) {
  int64_t element = 0, pitch = 1;
  while (rank-- > 0) {
    const WindowAxis& axis = window[rank];
    const int64_t place = position % axis.positions * axis.stride + tap % axis.taps * axis.dilation - axis.pad;
    if (place < 0 || place >= axis.image) return kPadding;
    element += place * pitch;
    position /= axis.positions, tap /= axis.taps, pitch *= axis.image;
  }
  return element;
}

}  // namespace kernels
