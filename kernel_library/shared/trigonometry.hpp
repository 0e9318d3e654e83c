// What the circular and hyperbolic functions have in common.
#pragma once

#include "vector_math.hpp"

namespace kernels {

constexpr float kPi = 3.14159265f;

// Calls reduced(x) for angles up to the limit that their type has. Larger halves are widened, and larger floats go to
// the C library's `scalar`.
template <class V, class Reduced, class Scalar>
KERNELS_INLINE inline V of_angle(V x, float float_limit, float half_limit, Reduced reduced, Scalar scalar) {
  using F = Format<V>;
  if (KERNELS_RARELY(any(less(F::all(F::kHalf ? half_limit : float_limit), abs(x))))) {
    if constexpr (F::kHalf) {
      return in_floats([=](auto wide) __attribute__((noinline)) {
        return of_angle(wide, float_limit, half_limit, reduced, scalar);
      })(x);
    } else {
      return lane_by_lane(scalar, x);
    }
  }
  return reduced(x);
}

// x - n * pi. Pi comes in three parts, the first two so short that their products with n lose nothing.
template <class V, class F = Format<V>>
inline V minus_half_turns(V x, V n) {
  x = mul_add(n, F::all(-3.140625f), x);
  x = mul_add(n, F::all(-9.67502594e-4f), x);
  return mul_add(n, F::all(-1.50995799e-7f), x);
}

// The sine of an angle within pi/2 of zero, negated where `rounded`, a sum with kRounder, is odd.
template <class V, class F = Format<V>>
inline V signed_sine(V angle, V rounded) {
  using Bits = typename F::Bits;
  static constexpr auto kSlope = polynomial_of<typename F::Element>(
      {1.f, -0.166658238f, 0.00831381883f, -0.000185270095f}, {1.f, -0.1661f, 0.007614f});
  const V sine = angle * kSlope(angle * angle);
  // The fit may overshoot by its error, and a later acos or sqrt(1 - x * x) would make a NaN of that.
  return clamp((V)((Bits)sine ^ ((Bits)rounded << (F::kHalf ? 15 : 31))), -1.f, 1.f);
}

// e^x / 2 for x >= 0, which is still finite a little after e^x has overflowed.
inline Reals half_exp(Reals x) {
  constexpr float kLimit = Format<Reals>::kExpLimit;
  if (KERNELS_RARELY(any(less(reals(kLimit), x)))) {
    const Reals root = SplitExp(min(reals(kLimit), reals(0.5f) * x)).exp();
    return reals(0.5f) * root * root;
  }
  return SplitExp<Reals, /*Shift=*/-1>(x).exp();
}

// Above this, x * x + 1 and x * x - 1 round to x * x, which may overflow. asinh and acosh are then both log(2x).
constexpr float kLargeHyperbolic = kHalfPrecision ? 128 : 1e9f;

}  // namespace kernels
