// Folds each plane of an image to one value.
#pragma once

#include "parallel.hpp"
#include "sums.hpp"
#include "tensors.hpp"

namespace kernels {

// Four planes go together: they hide each other's latency, and share the fold across lanes, which on a 7x7 plane is
// most of the work. Their results are the first four lanes.
template <class Combine, class Lane>
KERNELS_INLINE inline Floats fold_four_planes(const Real* const (&from)[4], int64_t size) {
  using V = Vector<Lane>;
  constexpr Combine combine;
  constexpr int kStep = kLanesOf<Lane>;
  // A long sum rounds less in pieces.
  constexpr int64_t kPiece = sizeof(Lane) == 2 && std::is_same_v<Combine, Sum> ? kHalfTerms * kStep : 4096;
  const int64_t whole = size / kStep * kStep;
  const int tail = size - whole;
  const V start = splat<Lane>(Combine::kIdentity);
  const auto last = [&](const Real* plane) KERNELS_INLINE {
    if (tail == 0) return start;
    // NEON has no masked load, so it reads the plane's last whole vector.
    if (kNeon && whole > 0) return pad_lanes(start, kStep - tail, load_as<Lane>(plane + size - kStep));
    return pad_lanes(load_as<Lane>(plane + whole, tail), tail, start);
  };
  const auto as_floats = [&](V piece) KERNELS_INLINE {
    if constexpr (sizeof(Lane) == 2) {
      return widen_low(combine(piece, shuffle<4, 5, 6, 7, 0, 1, 2, 3>(piece)));
    } else {
      return piece;
    }
  };
  V pieces[4];
  Columns totals;
  for (int p = 0; p < 4; ++p) pieces[p] = last(from[p]), totals[p] = splat(Combine::kIdentity);
  int64_t i = 0;
  do {
    const int64_t stop = std::min(i + kPiece, whole);
    for (; kNeon && i + 2 * kStep <= stop; i += 2 * kStep) {
      for (int p = 0; p < 4; ++p) {
        pieces[p] = combine(pieces[p], combine(load_as<Lane>(from[p] + i), load_as<Lane>(from[p] + i + kStep)));
      }
    }
    for (; i < stop; i += kStep) {
      for (int p = 0; p < 4; ++p) pieces[p] = combine(pieces[p], load_as<Lane>(from[p] + i));
    }
    for (int p = 0; p < 4; ++p) totals[p] = combine(totals[p], as_floats(std::exchange(pieces[p], start)));
  } while (i < whole);
  totals = transpose_quads(totals);
  return across_quads(combine(combine(totals[0], totals[1]), combine(totals[2], totals[3])), combine);
}

// The results are multiplied by `scale`.
template <class Combine>
void pool_planes(const mkb::Op& op, float scale) {
  const int64_t planes = op.output(0).size(), size = volume(op.input(0).shape(), 2);
  parallel_ranges(op, divide_up(planes, 4), 4 * size, [&](int64_t begin, int64_t end, int) {
    const Real* x = input(op, 0);
    Real* y = output(op, 0);
    for (int64_t first = 4 * begin; first < 4 * end; first += 4) {
      const Real* from[4];
      for (int p = 0; p < 4; ++p) from[p] = x + std::min(first + p, planes - 1) * size;
      Floats total = fold_four_planes<Combine, Real>(from, size);
      if constexpr (kHalfPrecision && std::is_same_v<Combine, Sum>) {
        if (KERNELS_RARELY(any(~(abs(total) < kInfinity)))) total = fold_four_planes<Combine, float>(from, size);
      }
      store_floats(y + first, total * scale, static_cast<int>(std::min<int64_t>(planes - first, 4)));
    }
  });
}

}  // namespace kernels
