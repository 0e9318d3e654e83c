// The target's widest vector of floats, or at fp16 of halves.
#pragma once

#include <mkb/kernel.hpp>

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif
constexpr int kLanes = kVectorBytes / sizeof(mkb::Real);

using Vector = mkb::Real __attribute__((vector_size(kVectorBytes), aligned(sizeof(mkb::Real))));

// Makes the compiler hold a value in a register and forget what it knows of it, at the cost of no instruction.
inline void keep(Vector& value) {
#if defined(__aarch64__)
  asm volatile("" : "+w"(value));
#else
  asm volatile("" : "+x"(value));
#endif
}
