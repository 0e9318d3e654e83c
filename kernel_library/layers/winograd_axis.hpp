// Winograd's method along one axis of a channels-last image: how taps and samples become points, and back.
#pragma once

#include "../shared/winograd_transforms.hpp"
#include "image.hpp"

namespace kernels::layers {

// The lines of one pass. Each is a vector of channels, of one of `count` pixels or tiles. Where the channels do not
// fill their last vector, it overlaps the one before it.
struct WinogradPass {
  int64_t count, channels;
  int64_t from_stride, to_stride;  // From one of the `count` to the next.
  int64_t from_step, to_step;      // Along a line.
};

template <class Fn>
KERNELS_INLINE inline void for_each_line(WinogradPass pass, const Real* from, Real* to, Fn fn) {
  const int64_t last = pass.channels - kRealLanes;
  for (; pass.count > 0; --pass.count, from += pass.from_stride, to += pass.to_stride) {
    for (int64_t c = 0;; c = std::min(c + kRealLanes, last)) {
      fn(from + c, to + c);
      if (c == last) break;
    }
  }
}

// With a stride of 2, the even samples meet the two outer taps, and are interpolated. The odd ones meet only the middle
// tap, so they are points as they are, and follow the others. If Clipped, samples outside [first, end) are zeros.
template <int Points, int Stride, bool Clipped>
void make_points(const WinogradPass& given, const Real* source, Real* target, int first, int end) {
  constexpr int kSamples = Stride * (Points - 1) + 1;
  const WinogradPass pass = given;
  for_each_line(pass, source, target, [&](const Real* from, Real* to) KERNELS_INLINE {
    Reals even[Points];
    Real* odd = to + Points * pass.to_step;
    KERNELS_UNROLL for (int i = 0; i < kSamples; ++i) {
      const Reals sample = !Clipped || (first <= i && i < end) ? load(from) : Reals{};
      keep_in_register(from += pass.from_step);
      if (i % Stride == 0) {
        even[i / Stride] = sample;
      } else {
        store(odd, sample);
        keep_in_register(odd += pass.to_step);
      }
    }
    samples_to_points(even, [&](int, Reals value) KERNELS_INLINE {
      store(to, value);
      keep_in_register(to += pass.to_step);
    });
  });
}

// Returns a vector that has a NaN if any product was not finite. The first and the last output together take them all.
template <int Points, int Stride, int Outputs>
Reals make_outputs(const WinogradPass& given, const Real* source, Real* target) {
  const WinogradPass pass = given;
  Reals checks[2] = {};
  for_each_line(pass, source, target, [&](const Real* from, Real* to) KERNELS_INLINE {
    Reals products[Points];
    KERNELS_UNROLL for (Reals& product : products) product = load(from), keep_in_register(from += pass.from_step);
    points_to_outputs<Points>([&](int point) KERNELS_INLINE { return products[point]; }, Outputs - 1,
                              [&](int j, Reals value) KERNELS_INLINE {
                                if constexpr (Stride == 2)
                                  value += load(from), keep_in_register(from += pass.from_step);
                                if (j == 0 || j == Outputs - 1) checks[j > 0] = mul_add(value, Reals{}, checks[j > 0]);
                                store(to, value);
                                keep_in_register(to += pass.to_step);
                              });
  });
  return checks[0] + checks[1];
}

// One way to transform an axis. A filter of more than `piece_taps` is cut into pieces. They are as long as a tile, so a
// tile's later pieces meet the points of the tiles after it, and need no transforms of their own.
struct WinogradScheme {
  int interpolated;  // Points.
  int phases;        // The stride.
  int piece_taps;
  void (*to_points[2])(const WinogradPass&, const Real*, Real*, int first, int end);  // The second is clipped.
  Reals (*to_outputs)(const WinogradPass&, const Real*, Real*);

  template <int Points, int Stride, int Taps>
  static constexpr WinogradScheme of() {
    return {Points,
            Stride,
            Taps,
            {make_points<Points, Stride, false>, make_points<Points, Stride, true>},
            make_outputs<Points, Stride, Points - Taps + 1>};
  }

  int outputs() const { return interpolated - piece_taps + 1; }
  int points() const { return phases * (interpolated - 1) + 1; }  // As many as a tile has samples.
  int filters() const { return interpolated + phases - 1; }       // The points of odd samples share theirs.
  int filter_of(int point) const { return std::min(point, interpolated); }

  double error_growth() const { return interpolated == 1 ? 1 : Interpolation(interpolated, piece_taps).error_growth(); }

  double bias_factor(int filter) const {
    return phases == 2 ? filter == interpolated : Interpolation(interpolated, piece_taps).bias_factor(filter);
  }

  // What a tap adds to a filter.
  double factor(int filter, int tap) const {
    if (phases == 2 && (tap == 1 || filter == interpolated)) return tap == 1 && filter == interpolated;
    return Interpolation(interpolated, piece_taps).factor(filter, tap / phases);
  }
};

// The first leaves an axis of one tap as it is.
inline constexpr WinogradScheme kWinogradSchemes[] = {
    {1, 1, 1, {}, nullptr},        WinogradScheme::of<4, 1, 2>(), WinogradScheme::of<6, 1, 2>(),
    WinogradScheme::of<4, 1, 3>(), WinogradScheme::of<5, 1, 3>(), WinogradScheme::of<6, 1, 3>(),
    WinogradScheme::of<7, 1, 3>(), WinogradScheme::of<8, 1, 3>(), WinogradScheme::of<7, 1, 4>(),
    WinogradScheme::of<6, 1, 5>(), WinogradScheme::of<8, 1, 5>(), WinogradScheme::of<4, 2, 2>(),
    WinogradScheme::of<5, 2, 2>(), WinogradScheme::of<6, 2, 2>()};

}  // namespace kernels::layers
