// The loops of a depthwise convolution. Each makes a few neighbouring pixels of one row, a vector of channels at a
// time.
#pragma once

#include "image.hpp"

namespace kernels::layers {

// What the tiles of one output row share.
struct DepthwiseRow {
  static constexpr int kMostTaps = 32;  // On the axis of rows.

  const Real* const* sources;  // The input's rows that lie under the window.
  int64_t source_count;
  Real* target;
  const Real* weights;  // For each vector of channels: the biases, and then every tap.
  int64_t weight_step;  // From one vector's to the next.
  int64_t first_tap;    // The offset in a vector's weights that belongs to sources[0].
  int64_t channels, source_stride, target_stride;
  WindowAxis columns;
  bool clamps;
  float low, high;
};

template <int Pixels, class Lanes>
KERNELS_INLINE inline void store_pixels(Reals (&sums)[Pixels], bool clamps, Reals low, Reals high, Real* to,
                                        int64_t stride, Lanes lanes) {
  if (clamps) {
    KERNELS_UNROLL for (Reals& sum : sums) sum = min(high, max(low, sum));
  }
  KERNELS_UNROLL for (const Reals& sum : sums) {
    store(to, sum, lanes);
    to += stride;
    if constexpr (!kNeon) keep_in_register(to);  // x86 has too few registers to keep every multiple of the stride.
  }
}

// For a window without dilation, which hangs over either end of the row by at most half its width. Each input is loaded
// once for all the pixels that it reaches. The last vector of channels overlaps the one before it.
template <int Taps, int Stride, int Pixels>
void sliding_tile(const DepthwiseRow& row, int64_t column) {
  constexpr int kSpan = (Pixels - 1) * Stride + Taps;
  const int64_t place = column * Stride - row.columns.pad, first = -place, end = row.columns.image - place;
  const int64_t stride = row.source_stride, target_stride = row.target_stride, last = row.channels - kRealLanes;
  const int64_t source_count = row.source_count, first_tap = row.first_tap, weight_step = row.weight_step;
  const bool clamps = row.clamps;
  const Reals low = reals(row.low), high = reals(row.high);
  Real* const target = row.target + column * target_stride;
  const Real* weights = row.weights;
  for (int64_t c = 0;; c = std::min(c + kRealLanes, last), weights += weight_step) {
    Reals sums[Pixels];
    KERNELS_UNROLL for (Reals& sum : sums) {
      if constexpr (kNeon) load_again(weights);
      sum = load(weights);
    }
    const Real* taps = weights + first_tap;
#pragma GCC unroll 1
    for (int64_t source = 0; source < source_count; ++source, taps += Taps * kRealLanes) {
      Reals factors[Taps];
      KERNELS_UNROLL for (int t = 0; t < Taps; ++t) keep_in_register(factors[t] = load(taps + t * kRealLanes));
      const Real* from = row.sources[source] + (place * stride + c);
      KERNELS_UNROLL for (int j = 0; j < kSpan; ++j) {
        if (!KERNELS_RARELY((j < Taps / 2 && j < first) || (j >= kSpan - Taps / 2 && j >= end))) {
          Reals value = load(kNeon ? from + j * stride : from);
          keep_in_register(value);
          KERNELS_UNROLL for (int p = 0; p < Pixels; ++p) {
            const int t = j - p * Stride;
            if (t >= 0 && t < Taps) sums[p] = mul_add(value, factors[t], sums[p]);
          }
        }
        if constexpr (!kNeon) keep_in_register(from += stride);
      }
    }
    store_pixels(sums, clamps, low, high, target + c, target_stride, AllLanes{});
    if (c == last) break;
  }
}

// For any window. All the pixels must have the same taps inside the row, and several need a whole vector of channels.
template <int Pixels>
void plain_tile(const DepthwiseRow& row, int64_t column) {
  const TapsInside inside(row.columns, column);
  const int64_t tap_step = row.columns.dilation * row.source_stride,
                pixel_step = row.columns.stride * row.source_stride;
  const int64_t last = std::max<int64_t>(row.channels - kRealLanes, 0);
  const std::conditional_t<Pixels == 1, int, AllLanes> lanes = [&] {
    if constexpr (Pixels == 1) {
      return static_cast<int>(std::min<int64_t>(row.channels, kRealLanes));
    } else {
      return AllLanes{};
    }
  }();
  const Real* weights = row.weights;
  for (int64_t c = 0;; c = std::min(c + kRealLanes, last), weights += row.weight_step) {
    Reals sums[Pixels];
    KERNELS_UNROLL for (Reals& sum : sums) sum = load(weights);
    for (int64_t source = 0; source < row.source_count; ++source) {
      const Real* taps = weights + row.first_tap + (source * row.columns.taps + inside.first) * kRealLanes;
      const Real* from = row.sources[source] + (inside.place * row.source_stride + c);
      for (int64_t t = 0; t < inside.count; ++t, from += tap_step) {
        const Reals factor = load(taps + t * kRealLanes);
        KERNELS_UNROLL for (int p = 0; p < Pixels; ++p) {
          sums[p] = mul_add(load(from + p * pixel_step, lanes), factor, sums[p]);
        }
      }
    }
    store_pixels(sums, row.clamps, reals(row.low), reals(row.high), row.target + column * row.target_stride + c,
                 row.target_stride, lanes);
    if (c == last) break;
  }
}

using DepthwiseTile = void (*)(const DepthwiseRow&, int64_t column);

// Tiles of these widths can share out any row that is at least as wide as the narrowest.
constexpr int kNarrowestTile = 4, kWidestTile = 7;

template <int Taps, int Stride>
constexpr DepthwiseTile kSlidingTiles[] = {sliding_tile<Taps, Stride, 4>, sliding_tile<Taps, Stride, 5>,
                                           sliding_tile<Taps, Stride, 6>, sliding_tile<Taps, Stride, 7>};

// The sliding tiles for an axis, from the narrowest to the widest, or null if there are none.
inline const DepthwiseTile* sliding_tiles(const WindowAxis& axis) {
  if (axis.dilation != 1 || axis.stride > 2) return nullptr;
  if (axis.taps == 3) return axis.stride == 1 ? kSlidingTiles<3, 1> : kSlidingTiles<3, 2>;
  if (axis.taps == 5) return axis.stride == 1 ? kSlidingTiles<5, 1> : kSlidingTiles<5, 2>;
  return axis.taps == 7 && axis.stride == 1 ? kSlidingTiles<7, 1> : nullptr;
}

}  // namespace kernels::layers
