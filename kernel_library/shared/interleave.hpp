// Between N planes and pixels of N values each, a vector of pixels at a time, for N from 2 to 4.
#pragma once

#include "simd.hpp"

namespace kernels {

template <int N, class T = float>
using Planes = std::array<Vector<T>, N>;

#ifdef KERNELS_AVX2
// In 24 interleaved values, the eight of one plane all fall in different lanes. So blends can sort the lanes by plane,
// and each plane needs only one shuffle. This takes lanes 0, 3, 6 from a, lanes 1, 4, 7 from b, and the rest from c.
inline Floats every_third(Floats a, Floats b, Floats c) {
  return _mm256_blend_ps(_mm256_blend_ps(a, b, 0x92), c, 0x24);
}
#endif

template <int N>
KERNELS_INLINE inline void store_pixels(float* to, const Planes<N>& p) {
  if constexpr (N == 2) {
    store_interleaved(to, p[0], p[1]);
  } else if constexpr (N == 4) {
    for_each_quad(p, [=](int lane, Quad quad) { store<4>(to + 4 * lane, quad); });
  } else {
#if defined(KERNELS_AVX512)
    unroll<3>([&](int part) KERNELS_INLINE {
      const Ints place = lane_numbers() + part * kLanes, pixel = place / 3, plane = place % 3;
      const Floats two = _mm512_permutex2var_ps(p[0], (__m512i)(pixel + plane * kLanes), p[1]);
      store(to + part * kLanes,
            _mm512_permutex2var_ps(two, (__m512i)(plane == 2 ? pixel + kLanes : lane_numbers()), p[2]));
    });
#elif defined(KERNELS_AVX2)
    const Floats a = shuffle<0, 3, 6, 1, 4, 7, 2, 5>(p[0]);
    const Floats b = shuffle<5, 0, 3, 6, 1, 4, 7, 2>(p[1]);
    const Floats c = shuffle<2, 5, 0, 3, 6, 1, 4, 7>(p[2]);
    store(to, every_third(a, b, c));
    store(to + kLanes, every_third(c, a, b));
    store(to + 2 * kLanes, every_third(b, c, a));
#elif defined(__aarch64__)
    vst3q_f32(to, (float32x4x3_t{{p[0], p[1], p[2]}}));
#else
    for (int i = 0; i < N * kLanes; ++i) to[i] = p[i % N][i / N];
#endif
  }
}

// For N of 2 or 3. Four or more are a plain transpose.
template <int N>
KERNELS_INLINE inline Planes<N> load_pixels(const float* from) {
  if constexpr (N == 2) {
    return {load_even(from), load_even(from + 1)};
  } else {
#if defined(KERNELS_AVX512)
    const auto plane = [=](int first) KERNELS_INLINE {
      const Ints place = lane_numbers() * 3 + first;
      const Floats two = _mm512_permutex2var_ps(load(from), (__m512i)place, load(from + kLanes));
      const Ints rest = place < 2 * kLanes ? lane_numbers() : place - kLanes;
      return _mm512_permutex2var_ps(two, (__m512i)rest, load(from + 2 * kLanes));
    };
    return {plane(0), plane(1), plane(2)};
#elif defined(KERNELS_AVX2)
    const Floats x = load(from), y = load(from + kLanes), z = load(from + 2 * kLanes);
    const Floats a = every_third(x, y, z), b = every_third(z, x, y), c = every_third(y, z, x);
    return {shuffle<0, 3, 6, 1, 4, 7, 2, 5>(a), shuffle<1, 4, 7, 2, 5, 0, 3, 6>(b), shuffle<2, 5, 0, 3, 6, 1, 4, 7>(c)};
#elif defined(__aarch64__)
    const float32x4x3_t planes = vld3q_f32(from);
    return {planes.val[0], planes.val[1], planes.val[2]};
#else
    const Ints offsets = lane_numbers() * N;
    return {gather(from, offsets), gather(from + 1, offsets), gather(from + 2, offsets)};
#endif
  }
}

#ifdef MKB_FP16
template <int N>
KERNELS_INLINE inline void store_pixels(Half* to, const Planes<N, Half>& p) {
  const auto plane = [&](int n) { return (float16x8_t)p[n]; };
  if constexpr (N == 2) store_interleaved(to, p[0], p[1]);
  if constexpr (N == 3) vst3q_f16(to, (float16x8x3_t{{plane(0), plane(1), plane(2)}}));
  if constexpr (N == 4) vst4q_f16(to, (float16x8x4_t{{plane(0), plane(1), plane(2), plane(3)}}));
}

template <int N>
KERNELS_INLINE inline Planes<N, Half> load_pixels(const Half* from) {
  if constexpr (N == 2) {
    return {load_even(from), load_even(from + 1)};
  } else {
    const float16x8x3_t planes = vld3q_f16(from);
    return {(Halves)planes.val[0], (Halves)planes.val[1], (Halves)planes.val[2]};
  }
}
#endif

// Both of these need at least a vector of pixels. The last vector overlaps the one before it.
template <int N, class T>
void planes_to_pixels(const T* from, int64_t plane_stride, int64_t pixels, T* to) {
  for (int64_t next = 0; next < pixels; next += kLanesOf<T>) {
    const int64_t i = std::min(next, pixels - kLanesOf<T>);
    Planes<N, T> planes;
    unroll<N>([&](int n) KERNELS_INLINE { planes[n] = load(from + n * plane_stride + i); });
    store_pixels<N>(to + i * N, planes);
  }
}

template <int N, class T>
void pixels_to_planes(const T* from, int64_t pixels, T* to, int64_t plane_stride) {
  for (int64_t next = 0; next < pixels; next += kLanesOf<T>) {
    const int64_t i = std::min(next, pixels - kLanesOf<T>);
    const Planes<N, T> planes = load_pixels<N>(from + i * N);
    unroll<N>([&](int n) KERNELS_INLINE { store(to + n * plane_stride + i, planes[n]); });
  }
}

}  // namespace kernels
