// Exponentials and logarithms of vectors, and what is built on them. Each propagates NaN, and is within a relative
// error of about 2e-6. The coefficients are minimax fits for relative error, lowest power first.
#pragma once

#include "arithmetic.hpp"

namespace kernels {

constexpr float kLn2 = 0.693147181f;

// A sum of this size has no bits for a fraction, so adding it rounds, and leaves the integer in the low bits.
constexpr float kRounder = 0x1.8p23f;

template <class... Higher>
inline Floats polynomial([[maybe_unused]] Floats x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return mul_add(polynomial(x, higher...), x, splat(constant));
  }
}

// e^x = 2^n * e^rest, with n whole and the rest small.
class SplitExp {
 public:
  explicit SplitExp(Floats x) {
    constexpr float kBiased = kRounder + 127;  // The low bits then hold n as a float's exponent does.
    rounded_ = mul_add(x, splat(1.44269504f), splat(kBiased));
    rest_ = mul_add(rounded_ - kBiased, splat(-kLn2), x);
  }

  // For n from -126 to 127. -127 gives zero, and 128 infinity.
  Floats power_of_two() const { return (Floats)((Ints)rounded_ << 23); }

  Floats exp() const { return mul_add(slope(), rest_, splat(1.f)) * power_of_two(); }
  Floats exp_minus_one() const { return mul_add(slope() * rest_, power_of_two(), power_of_two() - 1.f); }

 private:
  // (e^rest - 1) / rest
  Floats slope() const { return polynomial(rest_, 1.f, 0.499993771f, 0.166669354f, 0.0418751426f, 0.00833332073f); }

  Floats rounded_, rest_;
};

// Up to this size of x, e^x is a normal float.
constexpr float kExpLimit = 87;

inline Floats exp(Floats x) {
  if (KERNELS_RARELY(any(abs(x) > kExpLimit))) {
    // Squaring lets the multiplication itself overflow to infinity and underflow gradually.
    const Floats root = SplitExp(clamp(0.5f * x, -kExpLimit, kExpLimit)).exp();
    return root * root;
  }
  return SplitExp(x).exp();
}

// A cheaper e^x for x <= 0, which gives zero where the result would be subnormal.
inline Floats exp_nonpositive(Floats x) { return SplitExp(max(splat(-88.f), x)).exp(); }

// e^x - 1 for x <= 0, which keeps its digits near zero.
inline Floats expm1_nonpositive(Floats x) { return SplitExp(max(splat(-88.f), x)).exp_minus_one(); }

// The bits of the power of two that brings x into [sqrt(1/2), sqrt(2)), less those of 1.
inline Ints octave_of(Floats x) { return ((Ints)x - (Ints)splat(0.707106781f)) & -(1 << 23); }

// log(2^n * (1 + rest)), where n is given by octave_of.
inline Floats log_from_parts(Ints octave, Floats rest) {
  const Floats slope =
      polynomial(rest, 1.f, -0.500008464f, 0.333192199f, -0.249190629f, 0.204491213f, -0.185876027f, 0.119494267f);
  return mul_add(slope, rest, to_floats(octave) * (kLn2 * 0x1p-23f));
}

// For x that is positive, normal and finite.
inline Floats log_ordinary(Floats x) {
  const Ints octave = octave_of(x);
  return log_from_parts(octave, (Floats)((Ints)x - octave) - 1.f);
}

// Whether any lane is NaN or outside [low, high), for positive bounds. Such floats are ordered as their bits are.
inline bool any_outside(Floats x, float low, float high) {
  using Bits = Vector<uint32_t>;
  const Bits first = (Bits)splat(low), span = (Bits)splat(high) - first;
  // Moving the range to the bottom of the signed numbers lets one comparison check both ends.
  return any((Ints)((Bits)x + (0x80000000u - first)) > (Ints)(span + 0x7fffffffu));
}

inline Floats log(Floats x) {
  constexpr float kSmallest = std::numeric_limits<float>::min();
  if (KERNELS_RARELY(any_outside(x, kSmallest, kInfinity))) {
    const Ints subnormal = x < kSmallest;
    const Floats value = log_ordinary(subnormal ? x * 0x1p23f : x) - (subnormal ? splat(23 * kLn2) : Floats{});
    // The root of a negative number is NaN, and that of infinity is infinity.
    return ((x > 0) & (x < kInfinity)) ? value : x == 0 ? splat(-kInfinity) : sqrt(x);
  }
  return log_ordinary(x);
}

// log(1 + x) for x >= 0, which keeps its digits near zero.
inline Floats log1p_nonnegative(Floats x) {
  const Ints octave = octave_of(x + 1.f);
  const Floats scale = (Floats)((Ints)splat(1.f) - octave);
  const Floats value = log_from_parts(octave, mul_add(x, scale, scale - 1.f));
  if (KERNELS_RARELY(any_outside(x + 1.f, 1, 0x1p100f))) return ((x >= 0) & (x < 0x1p99f)) ? value : log(x);
  return value;
}

// At either limit the power of two has become zero or infinity.
inline Floats sigmoid(Floats x) { return 1.f / (1.f + SplitExp(clamp(-x, -88.f, 88.5f)).exp()); }

inline Floats tanh(Floats x) {
  x = clamp(x, -9.f, 9.f);  // Beyond this the result rounds to 1.
  const Floats square = x * x;
  const Floats above = polynomial(square, 1.f, 0.128414601f, 0.00286104041f, 1.04763049e-05f);
  const Floats below = polynomial(square, 1.f, 0.461746007f, 0.0234459434f, 0.00022605354f, 2.16030983e-07f);
  return clamp(x * above / below, -1.f, 1.f);
}

}  // namespace kernels
