// The shapes of channels-last images, and of the windows that slide over them.
#pragma once

#include "../shared/parallel.hpp"
#include "../shared/registers.hpp"
#include "../shared/window.hpp"

namespace kernels::layers {

// An image with one axis has a height of 1. What lies between one pixel's channels and the next pixel is another
// tensor's, and is neither read nor written.
struct Image {
  int64_t batch, height, width, channels;
  int64_t stride;  // From one pixel to the next.

  int64_t area() const { return height * width; }
  int64_t pixels() const { return batch * area(); }
  int64_t row_stride() const { return width * stride; }
};

// Without a stride, the image is dense.
inline Image image_of(const Shape& shape, int64_t stride = 0) {
  return {shape[0], shape.size() == 4 ? shape[2] : 1, shape.back(), shape[1], stride ? stride : shape[1]};
}

// A window on two axes. One on a single axis slides along a row.
struct ImageWindow {
  WindowAxis rows{1, 1, 1, 1, 1, 0, 0}, columns = rows;

  KERNELS_SETUP ImageWindow(const Window& window) {
    require(window.size() == 1 || window.size() == 2, "a channels-last window has one or two axes");
    if (window.size() == 2) rows = window[0];
    columns = window.back();
  }

  int64_t taps() const { return rows.taps * columns.taps; }

  bool is_pointwise() const {
    const auto plain = [](const WindowAxis& axis) {
      return axis.taps == 1 && axis.stride == 1 && axis.pad == 0 && axis.positions == axis.image;
    };
    return plain(rows) && plain(columns);
  }
};

// The taps [first, first + count) of one position, which lie inside the image. The first of them reads `place`.
struct TapsInside {
  int64_t first = 0, count, place;

  TapsInside(const WindowAxis& axis, int64_t position) : count(axis.taps), place(position * axis.stride - axis.pad) {
    for (; count > 0 && place < 0; place += axis.dilation) ++first, --count;
    while (count > 0 && place + (count - 1) * axis.dilation >= axis.image) --count;
  }
};

// Pieces of scratch memory are rounded to this, so that each starts on a cache line.
constexpr int64_t whole_lines(int64_t reals) { return round_up(reals, kCacheLineOf<Real>); }

// Unlike memcpy, this is quick for the few channels of one pixel.
KERNELS_INLINE inline void copy_channels(const Real* from, int64_t count, Real* to) {
  if (count < kRealLanes) return store(to, load(from, count), count);
  for (int64_t i = 0; i < count - kRealLanes; i += kRealLanes) {
    store(to + i, load(from + i));
    keep_in_register(to);  // Or the compiler would call memcpy after all.
  }
  store(to + count - kRealLanes, load(from + count - kRealLanes));
}

}  // namespace kernels::layers
