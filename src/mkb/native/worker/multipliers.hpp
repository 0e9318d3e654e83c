// The widest multiplications that a kernel's instruction sets have. A multiply-add counts as two operations.
#pragma once

#include <mkb/kernel.hpp>

namespace mkb {

#if defined(__AVX512F__)
constexpr int kRegisterBytes = 64;
#elif defined(__AVX__)
constexpr int kRegisterBytes = 32;
#else
constexpr int kRegisterBytes = 16;
#endif

#ifdef __aarch64__
constexpr int kChains = 24;  // Enough for four pipes with a latency of four.
#else
constexpr int kChains = 12;
#endif

using Register = float __attribute__((vector_size(kRegisterBytes)));

// Makes the compiler hold a value in a register and forget what it knows of it, at the cost of no instruction.
inline Register kept(Register value) {
#ifdef __aarch64__
  asm volatile("" : "+w"(value));
#else
  asm volatile("" : "+x"(value));
#endif
  return value;
}

struct RealMultiplier {
  static constexpr int kOperations = 2 * kRegisterBytes / sizeof(Real);

  static Register step(Register sum, Register factor) {
#ifdef MKB_FP16
    return (Register)vfmaq_f16((float16x8_t)sum, (float16x8_t)sum, (float16x8_t)factor);
#else
    return sum + sum * factor;
#endif
  }
};

// On x86 the products' sums take further instructions, which are left out, so no exact kernel reaches this rate.
struct ByteMultiplier {
#if defined(__ARM_FEATURE_MATMUL_INT8)
  static constexpr int kOperations = 64;
  static Register step(Register a, Register b) {
    return (Register)vmmlaq_s32((int32x4_t)a, (int8x16_t)b, (int8x16_t)b);
  }
#elif defined(__ARM_FEATURE_DOTPROD)
  static constexpr int kOperations = 32;
  static Register step(Register a, Register b) { return (Register)vdotq_s32((int32x4_t)a, (int8x16_t)b, (int8x16_t)b); }
#elif defined(__aarch64__)
  static constexpr int kOperations = 16;
  static Register step(Register a, Register b) {
    return (Register)vmlal_high_s8((int16x8_t)a, (int8x16_t)b, (int8x16_t)b);
  }
#elif defined(__AVX512BW__)
  static constexpr int kOperations = 128;
  static Register step(Register a, Register b) { return (Register)_mm512_maddubs_epi16((__m512i)a, (__m512i)b); }
#elif defined(__AVX2__) && !defined(__AVX512F__)
  static constexpr int kOperations = 64;
  static Register step(Register a, Register b) { return (Register)_mm256_maddubs_epi16((__m256i)a, (__m256i)b); }
#else
  static constexpr int kOperations = kRegisterBytes;
  using Shorts = int16_t __attribute__((vector_size(kRegisterBytes)));
  static Register step(Register a, Register b) { return (Register)((Shorts)a * (Shorts)b); }
#endif
};

}  // namespace mkb
