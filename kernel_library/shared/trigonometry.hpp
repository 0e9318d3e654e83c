// What the circular and hyperbolic functions have in common.
#pragma once

#include "vector_math.hpp"

namespace kernels {

constexpr float kPi = 3.14159265f;

// Up to this size an angle can be reduced in floats. Larger ones go to the C library.
constexpr float kLargeAngle = 1e5f;

// x - n * pi. Pi comes in three parts, the first two so short that their products with n lose nothing.
inline Floats minus_half_turns(Floats x, Floats n) {
  x = mul_add(n, splat(-3.140625f), x);
  x = mul_add(n, splat(-9.67502594e-4f), x);
  return mul_add(n, splat(-1.50995799e-7f), x);
}

// The sine of an angle within pi/2 of zero, negated where `rounded`, a sum with kRounder, is odd.
inline Floats signed_sine(Floats angle, Floats rounded) {
  const Floats sine = angle * polynomial(angle * angle, 1.f, -0.166658238f, 0.00831381883f, -0.000185270095f);
  // The fit may overshoot by its error, and a later acos or sqrt(1 - x * x) would make a NaN of that.
  return clamp((Floats)((Ints)sine ^ ((Ints)rounded << 31)), -1.f, 1.f);
}

// e^x / 2 for x >= 0, which is still finite a little after e^x has overflowed.
inline Floats half_exp(Floats x) {
  if (KERNELS_RARELY(any(x > kExpLimit))) {
    const Floats root = SplitExp(min(splat(kExpLimit), 0.5f * x)).exp();
    return 0.5f * root * root;
  }
  return 0.5f * SplitExp(x).exp();
}

// Above this, x * x + 1 and x * x - 1 round to x * x, which may overflow. asinh and acosh are then both log(2x).
constexpr float kLargeHyperbolic = 1e9f;

}  // namespace kernels
