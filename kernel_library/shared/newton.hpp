// Quotients and roots where NEON's divider would be the bottleneck. It takes about ten cycles for a vector, and these
// refine an estimate by Newton's method instead. Beside a polynomial of floats the divider keeps up, and is used.
#pragma once

#include "arithmetic.hpp"

namespace kernels {

inline Floats divide(Floats a, Floats b) { return a / b; }

// Whether x is its own root, being zero or infinity.
template <class V>
inline auto is_own_root(V x) {
  return equal(x + abs(x), x);
}

#ifdef MKB_FP16
// One step brings the estimate's eight bits to a half's eleven, less a rounding or two.
inline Halves reciprocal(Halves x) {
  const float16x8_t estimate = vrecpeq_f16((float16x8_t)x);
  // Where the estimate has overflowed, the step is minus infinity.
  return (Halves)vmulq_f16(estimate, vabsq_f16(vrecpsq_f16((float16x8_t)x, estimate)));
}

inline Halves divide(Halves a, Halves b) { return a * reciprocal(b); }

inline Halves sqrt(Halves x) {
  const float16x8_t estimate = vrsqrteq_f16((float16x8_t)x), root = vmulq_f16((float16x8_t)x, estimate);
  return select(is_own_root(x), x, (Halves)vmulq_f16(root, vrsqrtsq_f16(root, estimate)));
}

// These two are for loops that do nothing else.
inline Halves reciprocal_alone(Halves x) { return reciprocal(x); }
inline Halves sqrt_alone(Halves x) { return sqrt(x); }
#elif defined(__aarch64__)
// The last step adds a correction, so that a result which a float can hold comes out exactly.
inline Floats reciprocal_alone(Floats x) {
  const Floats estimate = vrecpeq_f32(x), close = estimate * vrecpsq_f32(x, estimate);
  const Floats error = vfmsq_f32(splat(1.f), x, close);
  return vbslq_f32(vcaltq_f32(error, splat(1.f)), mul_add(close, error, close), estimate);
}

inline Floats sqrt_alone(Floats x) {
  const Floats estimate = vrsqrteq_f32(x), rough = x * estimate, close = rough * vrsqrtsq_f32(rough, estimate);
  return select(is_own_root(x), x, mul_add(vfmsq_f32(x, close, close), 0.5f * estimate, close));
}
#else
inline Floats reciprocal_alone(Floats x) { return 1.f / x; }
inline Floats sqrt_alone(Floats x) { return sqrt(x); }
#endif

}  // namespace kernels
