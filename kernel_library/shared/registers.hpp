// Hints and instructions for loops that need nearly every register.
#pragma once

#include "simd.hpp"

// For a loop over an array of vectors, which stays in registers only if every index is a constant. It compiles faster
// than unroll().
#define KERNELS_UNROLL _Pragma("GCC unroll 32")

namespace kernels {

// The most terms that one lane may add up. A half has 11 bits, so a longer sum would round its new terms too coarsely.
constexpr int64_t kLongestSum = kHalfPrecision ? 128 : INT32_MAX;

// gcc moves all of a loop's loads to its top, where they would take more registers than NEON has. None passes this.
KERNELS_INLINE inline void hold_back_loads() {
#if defined(__aarch64__) && !defined(__clang__)
  asm volatile("");
#endif
}

// On x86 it folds a load into each multiply-add that uses the value, and so loads it again each time.
KERNELS_INLINE inline void keep_in_register([[maybe_unused]] Reals& value) {
#if defined(KERNELS_AVX2) || defined(KERNELS_AVX512)
  asm("" : "+v"(value));
#endif
}

// sum += a * b. On x86 gcc would let the result replace an operand, and then copy or spill to get it back.
KERNELS_INLINE inline void mul_add_in_place(Reals a, Reals b, Reals& sum) {
#if (defined(KERNELS_AVX2) || defined(KERNELS_AVX512)) && !defined(__clang__)
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
  sum = mul_add(a, b, sum);
#endif
}

// Keeps loads through `pointer` from moving above the making of `value`. Unlike hold_back_loads(), it lets gcc go on
// multiplying by a register's lane.
KERNELS_INLINE inline void load_after([[maybe_unused]] const Reals& value, [[maybe_unused]] const Real*& pointer) {
#ifdef __aarch64__
  asm("" : "+r"(pointer) : "w"(value));
#endif
}

// Keeps a pointer one variable that a load can advance. A compiler would work out each of its values separately.
template <class T>
KERNELS_INLINE inline void keep_in_register(T*& pointer) {
  asm("" : "+r"(pointer));
}

// Makes the compiler forget what it has read through a pointer. On NEON, copying a register takes the place of a
// multiply-add, and loading it again does not.
template <class T>
KERNELS_INLINE inline void load_again(T*& pointer) {
  asm volatile("" : "+r"(pointer));
}

#ifdef __aarch64__
constexpr int kAnyLane = -1;  // Of a vector whose lanes are all equal.

// a * b[Lane] + c
template <int Lane>
KERNELS_INLINE inline Reals mul_add_lane(Reals a, Reals b, Reals c) {
  if constexpr (Lane == kAnyLane) {
    return mul_add(a, b, c);
  } else {
#ifdef MKB_FP16
    // Given the intrinsic, gcc 12 would first copy the lane into a vector of its own.
    asm("fmla %0.8h, %1.8h, %2.h[%c3]" : "+w"(c) : "w"(a), "x"(b), "i"(Lane));
    return c;
#else
    return vfmaq_laneq_f32(c, a, b, Lane);
#endif
  }
}

// Reads N neighbouring vectors, four of them with one instruction. Before version 12, gcc would copy those about.
template <int N>
KERNELS_INLINE inline void load_vectors(const Real* from, Reals* to) {
#if defined(__clang__) || __GNUC__ >= 12
  if constexpr (N == 4) {
#ifdef MKB_FP16
    const auto four = vld1q_f16_x4(from);
#else
    const auto four = vld1q_f32_x4(from);
#endif
    KERNELS_UNROLL for (int i = 0; i < N; ++i) to[i] = (Reals)four.val[i];
    return;
  }
#endif
  KERNELS_UNROLL for (int i = 0; i < N; ++i) to[i] = load(from + i * kRealLanes);
}
#endif

// For a sum of values less themselves, or times zero, this tells whether any of them was not finite.
inline bool has_nan(Reals value) { return any(~equal(value, value)); }

// The factor stays a float, since a half would round it coarsely, or not hold it at all.
inline Reals scaled(Reals value, float factor) {
#ifdef MKB_FP16
  return narrow(widen_low(value) * factor, widen_high(value) * factor);
#else
  return value * factor;
#endif
}

}  // namespace kernels
