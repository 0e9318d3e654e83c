// Two hints that keep a compiler from spoiling a loop that needs nearly every register. Neither makes an instruction.
#pragma once

#include "simd.hpp"

namespace kernels {

// gcc moves all of a loop's loads to its top, where they would take more registers than NEON has. None passes this.
KERNELS_INLINE inline void hold_back_loads() {
#if defined(__aarch64__) && !defined(__clang__)
  asm volatile("");
#endif
}

// On x86 it folds a load into each multiply-add that uses the value, and so loads it again each time.
KERNELS_INLINE inline void keep_in_register([[maybe_unused]] Floats& value) {
#ifdef KERNELS_AVX2
  asm("" : "+x"(value));
#endif
}

}  // namespace kernels
