// Folds each plane of an image to one value.
#pragma once

#include "parallel.hpp"
#include "simd.hpp"
#include "tensors.hpp"

namespace kernels {

// Four planes go together: they hide each other's latency, and share the fold across lanes, which on a 7x7 plane is
// most of the work. The result is multiplied by `scale`.
template <class Combine>
void pool_planes(const mkb::Op& op, float neutral, float scale, Combine combine) {
  const int64_t planes = op.output(0).size(), size = volume(op.input(0).shape(), 2);
  constexpr int64_t kPiece = 4096;  // A long sum rounds less in pieces.
  parallel_ranges(op, divide_up(planes, 4), 4 * size, [&](int64_t begin, int64_t end, int) {
    const float* x = input(op, 0);
    float* y = output(op, 0);
    const int64_t whole = size / kLanes * kLanes;
    const int tail = size - whole;
    const Floats start = splat(neutral);
    for (int64_t first = 4 * begin; first < 4 * end; first += 4) {
      const float* from[4];
      Columns totals;
      for (int p = 0; p < 4; ++p) {
        from[p] = x + std::min(first + p, planes - 1) * size;
        totals[p] = tail > 0 ? pad_lanes(load(from[p] + whole, tail), tail, start) : start;
      }
      for (int64_t i = 0; i < whole;) {
        Columns piece{start, start, start, start};
        for (const int64_t stop = std::min(i + kPiece, whole); i < stop; i += kLanes) {
          for (int p = 0; p < 4; ++p) piece[p] = combine(piece[p], load(from[p] + i));
        }
        for (int p = 0; p < 4; ++p) totals[p] = combine(totals[p], piece[p]);
      }
      totals = transpose_quads(totals);
      Floats total = combine(combine(totals[0], totals[1]), combine(totals[2], totals[3]));
#ifdef KERNELS_AVX2
      total = combine(total, shuffle<4, 5, 6, 7, 0, 1, 2, 3>(total));
#endif
      store(y + first, total * scale, static_cast<int>(std::min<int64_t>(planes - first, 4)));
    }
  });
}

}  // namespace kernels
