// Many CPUs take a hundred times as long over a subnormal float, such as a softmax makes of a masked score.
#pragma once

#include <cstdint>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace mkb {

// Sets whether subnormal floats count as zero, on this thread and on all that it starts from now on.
inline void flush_subnormals(bool flush) {
#ifdef __x86_64__
  constexpr unsigned kFlush = 0x8040;  // For results, and for operands.
  _mm_setcsr(flush ? _mm_getcsr() | kFlush : _mm_getcsr() & ~kFlush);
#else
  constexpr uint64_t kFlush = 1 << 24;  // Halves keep their subnormals, which are not small, and cost nothing.
  uint64_t control;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  asm volatile("msr fpcr, %0" : : "r"(flush ? control | kFlush : control & ~kFlush));
#endif
}

}  // namespace mkb
