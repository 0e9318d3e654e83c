// Dot products four at a time, which hides the latency of each and lets them share the sum across lanes.
#pragma once

#include "simd.hpp"

namespace kernels {

KERNELS_INLINE inline Quad four_dots(const float* const (&a)[4], const float* const (&b)[4], int64_t length) {
  Quad sums[4] = {};
  int64_t k = 0;
  if (length >= 2 * kLanes) {
    Floats wide[4] = {};
    for (; k + kLanes <= length; k += kLanes) {
      for (int i = 0; i < 4; ++i) wide[i] = mul_add(load(a[i] + k), load(b[i] + k), wide[i]);
    }
    for (int i = 0; i < 4; ++i) {
      sums[i] = shuffle<0, 1, 2, 3>(wide[i]);
#ifdef KERNELS_AVX2
      sums[i] += shuffle<4, 5, 6, 7>(wide[i]);
#endif
    }
  }
  for (; k + 4 <= length; k += 4) {
    for (int i = 0; i < 4; ++i) sums[i] += load<4>(a[i] + k) * load<4>(b[i] + k);
  }
  const auto add_pairs = [](Quad x, Quad y) { return shuffle<0, 2, 4, 6>(x, y) + shuffle<1, 3, 5, 7>(x, y); };
  Quad totals = add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]));
  for (; k < length; ++k) totals += Quad{a[0][k], a[1][k], a[2][k], a[3][k]} * Quad{b[0][k], b[1][k], b[2][k], b[3][k]};
  return totals;
}

}  // namespace kernels
