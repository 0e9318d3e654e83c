// The loop for results that are written once, in order, and are too large for the nearest caches.
#pragma once

#include "mixed.hpp"
#include "shape.hpp"

namespace kernels {

// Far enough ahead for a line to arrive from the last cache, in elements.
constexpr int kPrefetchDistance = 16 * kCacheLine;

// Writes y[i...] = vector(i, lanes) over [0, count), in order. `lanes` is AllLanes, or an int near the end.
// A whole cache line is computed before any of it is stored, so that its vectors can overlap, and NEON can pair them.
template <class T, class VectorAt>
KERNELS_INLINE inline void write_vectors(T* y, int64_t count, VectorAt vector) {
  using V = decltype(vector(0, AllLanes{}));
  constexpr int kStep = sizeof(V) / sizeof(T), kVectors = kCacheLine / kLanes;
  int64_t i = 0;
  for (; i + kVectors * kStep <= count; i += kVectors * kStep) {
    // An Arm core sees that whole lines are being written, and does not fetch them.
    if constexpr (!kNeon) __builtin_prefetch(y + i + kPrefetchDistance, /*rw=*/1);
    V line[kVectors];
    unroll<kVectors>([&](int v) KERNELS_INLINE { line[v] = vector(i + v * kStep, AllLanes{}); });
    unroll<kVectors>([&](int v) KERNELS_INLINE { store(y + i + v * kStep, line[v]); });
  }
#pragma GCC unroll 1
  for (; i < count; i += kStep) store(y + i, vector(i, int(count - i)), int(count - i));
}

// As write_vectors, for a row that needs no prefetching. Only NEON gains by whole lines there.
template <class T, class VectorAt>
KERNELS_INLINE inline void write_row(T* y, int64_t count, VectorAt vector) {
  using Lane = ElementOf<decltype(vector(0, AllLanes{}))>;
  if constexpr (kNeon && std::is_same_v<Lane, T>) {
    write_vectors(y, count, vector);
  } else {
    for_each_vector<Lane>(count,
                          [=](int64_t i, auto lanes) KERNELS_INLINE { store_as(y + i, vector(i, lanes), lanes); });
  }
}

}  // namespace kernels
