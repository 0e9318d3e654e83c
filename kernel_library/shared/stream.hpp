// The loop for results that are written once, in order, and are too large for the nearest caches.
#pragma once

#include "shape.hpp"
#include "simd.hpp"

namespace kernels {

// Far enough ahead for a line to arrive from the last cache, in elements.
constexpr int kPrefetchDistance = 16 * kCacheLine;

// Writes y[i...] = vector(i, lanes) over [0, count), in order. `lanes` is AllLanes, or an int near the end.
// A whole cache line is computed before any of it is stored, so that its vectors can overlap, and NEON can pair them.
template <class T, class VectorAt>
KERNELS_INLINE inline void write_vectors(T* y, int64_t count, VectorAt vector) {
  constexpr int kVectors = kCacheLine / kLanes;
  int64_t i = 0;
  for (; i + kCacheLine <= count; i += kCacheLine) {
    __builtin_prefetch(y + i + kPrefetchDistance, /*rw=*/1);
    Vector<T> line[kVectors];
    unroll<kVectors>([&](int v) KERNELS_INLINE { line[v] = vector(i + v * kLanes, AllLanes{}); });
    unroll<kVectors>([&](int v) KERNELS_INLINE { store(y + i + v * kLanes, line[v]); });
  }
#pragma GCC unroll 1
  for (; i < count; i += kLanes) store(y + i, vector(i, int(count - i)), int(count - i));
}

}  // namespace kernels
