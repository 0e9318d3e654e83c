// Dot products four at a time, which hides the latency of each and lets them share the sum across lanes.
#pragma once

#include "registers.hpp"

namespace kernels {

// fold_to_quad adds up a vector's lanes into four floats.
#ifdef MKB_FP16
inline Quad fold_to_quad(Reals sums) { return widen_low(sums) + widen_high(sums); }
inline Quad load_quad(const Real* from) { return load_floats(from); }
inline void store_quad(Real* to, Quad value) { store_floats(to, value); }
#else
inline Quad fold_to_quad(Reals sums) {
  return shuffle<0, 1, 2, 3>(across_quads(sums, [](Floats a, Floats b) { return a + b; }));
}
inline Quad load_quad(const Real* from) { return load<4>(from); }
inline void store_quad(Real* to, Quad value) { store<4>(to, value); }
#endif

KERNELS_INLINE inline Quad four_dots(const Real* const (&a)[4], const Real* const (&b)[4], int64_t length) {
  Quad sums[4] = {};
  int64_t k = 0;
  if (length >= 2 * kRealLanes) {
    do {
      Reals wide[4] = {};
      const int64_t end = kHalfPrecision ? std::min(length, k + kLongestSum * kRealLanes) : length;
      for (; k + kRealLanes <= end; k += kRealLanes) {
        for (int i = 0; i < 4; ++i) wide[i] = mul_add(load(a[i] + k), load(b[i] + k), wide[i]);
      }
      for (int i = 0; i < 4; ++i) sums[i] = kHalfPrecision ? sums[i] + fold_to_quad(wide[i]) : fold_to_quad(wide[i]);
    } while (kHalfPrecision && k + kRealLanes <= length);
  }
  for (; k + 4 <= length; k += 4) {
    for (int i = 0; i < 4; ++i) sums[i] += load_quad(a[i] + k) * load_quad(b[i] + k);
  }
  const auto add_pairs = [](Quad x, Quad y) { return shuffle<0, 2, 4, 6>(x, y) + shuffle<1, 3, 5, 7>(x, y); };
  Quad totals = add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]));
  for (; k < length; ++k) totals += Quad{a[0][k], a[1][k], a[2][k], a[3][k]} * Quad{b[0][k], b[1][k], b[2][k], b[3][k]};
  return totals;
}

}  // namespace kernels
