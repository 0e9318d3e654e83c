// Exact operations on vectors that have no operator in C++.
#pragma once

#include "simd.hpp"

namespace kernels {

inline Floats to_floats(Ints x) { return __builtin_convertvector(x, Floats); }

// Towards zero. What a value out of range gives depends on the processor.
inline Ints to_ints(Floats x) { return __builtin_convertvector(x, Ints); }

inline Ints abs(Ints x) { return x < 0 ? -x : x; }
inline Ints max(Ints a, Ints b) { return a > b ? a : b; }
inline Ints min(Ints a, Ints b) { return a < b ? a : b; }

// Bit i says whether a comparison held in lane i.
inline uint32_t lane_bits(Ints mask) {
#if defined(KERNELS_AVX512)
  return _mm512_movepi32_mask((__m512i)mask);
#elif defined(KERNELS_AVX2)
  return _mm256_movemask_ps((__m256)mask);
#elif defined(__aarch64__)
  return vaddvq_s32(mask & Ints{1, 2, 4, 8});
#else
  return _mm_movemask_ps((__m128)mask);
#endif
}

// Scalar code for what has no vector form. It stays out of line, to leave its caller's loop small.
template <class Fn, class... More>
__attribute__((noinline)) Floats lane_by_lane(Fn fn, Floats x, More... more) {
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = fn(x[lane], more[lane]...);
  return x;
}

// `round` takes halves to the even neighbour. `maximum` and `minimum` keep a NaN from either side.
#if defined(__aarch64__)
inline Floats sqrt(Floats x) { return vsqrtq_f32(x); }
inline Floats floor(Floats x) { return vrndmq_f32(x); }
inline Floats ceil(Floats x) { return vrndpq_f32(x); }
inline Floats round(Floats x) { return vrndnq_f32(x); }
inline Floats maximum(Floats a, Floats b) { return max(a, b); }
inline Floats minimum(Floats a, Floats b) { return min(a, b); }
#else
#if defined(KERNELS_AVX512)
inline Floats sqrt(Floats x) { return _mm512_maskz_sqrt_ps(kEveryLane, x); }
inline Floats floor(Floats x) { return _mm512_mask_roundscale_ps(x, kEveryLane, x, _MM_FROUND_FLOOR); }
inline Floats ceil(Floats x) { return _mm512_mask_roundscale_ps(x, kEveryLane, x, _MM_FROUND_CEIL); }
inline Floats round(Floats x) { return _mm512_mask_roundscale_ps(x, kEveryLane, x, _MM_FROUND_NINT); }
#elif defined(KERNELS_AVX2)
inline Floats sqrt(Floats x) { return _mm256_sqrt_ps(x); }
inline Floats floor(Floats x) { return _mm256_floor_ps(x); }
inline Floats ceil(Floats x) { return _mm256_ceil_ps(x); }
inline Floats round(Floats x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
#else
inline Floats sqrt(Floats x) { return _mm_sqrt_ps(x); }
// From 2^23 on a float has no bits for a fraction.
inline Floats round(Floats x) { return abs(x) < 0x1p23f ? copy_sign(abs(x) + 0x1p23f - 0x1p23f, x) : x; }
inline Floats floor(Floats x) { return round(x) > x ? round(x) - 1.f : round(x); }
inline Floats ceil(Floats x) { return -floor(-x); }
#endif
// A comparison that holds sets every bit, and that is a NaN.
inline Floats maximum(Floats a, Floats b) { return (Floats)((Ints)max(a, b) | (a != a)); }
inline Floats minimum(Floats a, Floats b) { return (Floats)((Ints)min(a, b) | (a != a)); }
#endif

#ifdef MKB_FP16
inline Halves floor(Halves x) { return (Halves)vrndmq_f16((float16x8_t)x); }
inline Halves ceil(Halves x) { return (Halves)vrndpq_f16((float16x8_t)x); }
inline Halves round(Halves x) { return (Halves)vrndnq_f16((float16x8_t)x); }
inline Halves maximum(Halves a, Halves b) { return max(a, b); }
inline Halves minimum(Halves a, Halves b) { return min(a, b); }
inline Shorts max(Shorts a, Shorts b) { return a > b ? a : b; }
inline Halves to_floats(Shorts x) { return (Halves)vcvtq_f16_s16(x); }
#endif

inline Ints maximum(Ints a, Ints b) { return max(a, b); }
inline Ints minimum(Ints a, Ints b) { return min(a, b); }

// No processor divides vectors of integers, but a quotient of doubles truncates to the exact result.
// ONNX leaves division by zero undefined, and here it gives the dividend.
inline Ints quotient(Ints a, Ints b) {
  const Ints divisor = b - (b == 0);
#ifdef __aarch64__
  // A divisor that repeats stays in a register, and its reciprocal then leaves the loop. That is raised by too little
  // to reach the next integer, so that rounding cannot leave a whole quotient just short.
  const auto divide = [](int64x2_t x, int64x2_t y) {
    return vcvtq_s64_f64(vcvtq_f64_s64(x) * ((1 + 0x1p-40) / vcvtq_f64_s64(y)));
  };
  return vuzp1q_s32((Ints)divide(vmovl_s32(vget_low_s32(a)), vmovl_s32(vget_low_s32(divisor))),
                    (Ints)divide(vmovl_high_s32(a), vmovl_high_s32(divisor)));
#else
  using Doubles = Vector<double, kLanes>;
  return __builtin_convertvector(__builtin_convertvector(a, Doubles) / __builtin_convertvector(divisor, Doubles), Ints);
#endif
}

}  // namespace kernels
