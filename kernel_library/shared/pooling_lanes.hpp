// The shuffles that take a pooling's stride.
#pragma once

#include "fold.hpp"
#include "interleave.hpp"

namespace kernels {

// Lanes 0, Stride, 2 * Stride ... of Stride vectors.
template <int Stride, class V>
KERNELS_INLINE inline V every_nth(const V (&v)[Stride]) {
  if constexpr (Stride == 1) {
    return v[0];
  } else if constexpr (Stride == 2) {
    return spaced_lanes<0, 2>(v[0], v[1]);
  } else if constexpr (kLanesOf<ElementOf<V>> == 16) {
    return shuffle<0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 17, 20, 23, 26, 29>(spaced_lanes<0, 3>(v[0], v[1]), v[2]);
  } else if constexpr (kLanesOf<ElementOf<V>> == 8) {
#ifdef KERNELS_AVX2
    return shuffle<0, 3, 6, 1, 4, 7, 2, 5>(every_third(v[0], v[1], v[2]));
#else
    return shuffle<0, 1, 2, 3, 4, 5, 10, 13>(shuffle<0, 3, 6, 9, 12, 15, 15, 15>(v[0], v[1]), v[2]);
#endif
  } else {
    return shuffle<0, 1, 2, 5>(shuffle<0, 3, 6, 6>(v[0], v[1]), v[2]);
  }
}

// from[0], from[stride], from[2 * stride] ...
template <class T>
KERNELS_INLINE inline Vector<T> load_spaced(const T* from, int32_t stride) {
  if constexpr (std::is_same_v<T, float>) {
    return gather(from, lane_numbers() * stride);
  } else {
    Vector<T> values{};
    for (int lane = 0; lane < kLanesOf<T>; ++lane) values[lane] = from[lane * stride];
    return values;
  }
}

// Combines each even lane of a and b with the lane after it. Only NEON has instructions for that.
template <class Combine, class V>
V combine_pairs(Combine, V a, V b);

#ifdef __aarch64__
inline Floats combine_pairs(Sum, Floats a, Floats b) { return vpaddq_f32(a, b); }
inline Floats combine_pairs(Largest, Floats a, Floats b) { return vpmaxq_f32(a, b); }
#endif
#ifdef MKB_FP16
inline Halves combine_pairs(Sum, Halves a, Halves b) { return (Halves)vpaddq_f16((float16x8_t)a, (float16x8_t)b); }
inline Halves combine_pairs(Largest, Halves a, Halves b) { return (Halves)vpmaxq_f16((float16x8_t)a, (float16x8_t)b); }
#endif

}  // namespace kernels
