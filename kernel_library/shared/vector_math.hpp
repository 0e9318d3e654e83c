// Exponentials and logarithms of floats and halves, and what is built on them. Each propagates NaN. The relative error
// is about 2e-6 for floats, and a few roundings for halves. The coefficients are minimax fits for relative error.
#pragma once

#include "mixed.hpp"
#include "newton.hpp"
#include "polynomial.hpp"

namespace kernels {

constexpr float kLn2 = 0.693147181f;

// How floats or halves are laid out, for vectors V of them.
template <class V>
struct Format {
  using Element = ElementOf<V>;
  using Bits = Vector<BitsOf<Element>>;
  static constexpr bool kHalf = sizeof(Element) == 2;
  static constexpr int kFractionBits = kHalf ? 10 : 23, kBias = kHalf ? 15 : 127;
  static constexpr float kSmallest = kHalf ? 0x1p-14f : 0x1p-126f;  // Of the normal numbers.
  // A sum of this size has no bits for a fraction, so adding it rounds, and leaves the integer in the low bits.
  static constexpr float kRounder = 1.5f * (1 << kFractionBits);
  static constexpr float kExpLimit = kHalf ? 9.7f : 87;  // Up to this size of x, e^x is a normal number.

  static V all(float value) { return splat<Element>(value); }
};

// e^x = 2^n * e^rest, with n whole and the rest small. The results are multiplied by 2^Shift.
template <class V, int Shift = 0>
class SplitExp : Format<V> {
  using F = Format<V>;

 public:
  // Here n + Shift is minus the exponent's bias, which gives zero.
  static constexpr float kLowest = F::kHalf ? -(F::kBias + Shift) * kLn2 : -88 - Shift * kLn2;
  // Here it is one more than the bias, which gives infinity.
  static constexpr float kHighest = (F::kHalf ? 11.1f : 88.5f) - Shift * kLn2;

  explicit SplitExp(V x) {
    constexpr float kBiased = F::kRounder + F::kBias + Shift;  // The low bits then hold n as an exponent does.
    static constexpr auto kRounded = polynomial_of<typename F::Element>({kBiased, 1.44269504f});
    rounded_ = kRounded(x);
    const V n = rounded_ - F::all(kBiased);
    rest_ = mul_add(n, F::all(-kLn2), x);
    if constexpr (F::kHalf) rest_ = mul_add(n, F::all(2.1219e-4f), rest_);  // What a half lacks of ln 2.
  }

  V power_of_two() const { return (V)((typename F::Bits)rounded_ << F::kFractionBits); }

  V exp() const {
    static constexpr auto kExp = polynomial_of<typename F::Element>(
        {1.f, 1.f, 0.499993771f, 0.166669354f, 0.0418751426f, 0.00833332073f}, {1.f, 1.f, 0.5038f, 0.167f});
    return kExp(rest_) * power_of_two();
  }

  V exp_minus_one() const {
    static constexpr auto kSlope = polynomial_of<typename F::Element>(
        {1.f, 0.499993771f, 0.166669354f, 0.0418751426f, 0.00833332073f}, {1.f, 0.5038f, 0.167f});
    return mul_add(kSlope(rest_) * rest_, power_of_two(), power_of_two() - F::all(1));
  }

 private:
  V rounded_, rest_;
};

template <class V>
inline V exp(V x) {
  using F = Format<V>;
  if (KERNELS_RARELY(any(less(F::all(F::kExpLimit), abs(x))))) {
    // Squaring lets the multiplication itself overflow to infinity and underflow gradually.
    const V root = SplitExp(clamp(F::all(0.5f) * x, -F::kExpLimit, F::kExpLimit)).exp();
    return root * root;
  }
  return SplitExp(x).exp();
}

// A cheaper 2^Shift * e^x for x <= 0, which gives zero where the result would be subnormal.
template <int Shift = 0, class V>
inline V exp_nonpositive(V x) {
  return SplitExp<V, Shift>(max(Format<V>::all(SplitExp<V, Shift>::kLowest), x)).exp();
}

// e^x - 1 for x <= 0, which keeps its digits near zero.
template <class V>
inline V expm1_nonpositive(V x) {
  return SplitExp(max(Format<V>::all(SplitExp<V>::kLowest), x)).exp_minus_one();
}

// The bits of the power of two that brings x into [sqrt(1/2), sqrt(2)), less those of 1.
template <class V, class F = Format<V>, class Bits = typename F::Bits>
inline Bits octave_of(V x) {
  return ((Bits)x - (Bits)F::all(0.707106781f)) & -(1 << F::kFractionBits);
}

// log(2^n * (1 + rest)), where n is given by octave_of.
template <class V, class F = Format<V>>
inline V log_from_parts(typename F::Bits octave, V rest) {
  static constexpr auto kSlope = polynomial_of<typename F::Element>(
      {1.f, -0.500008464f, 0.333192199f, -0.249190629f, 0.204491213f, -0.185876027f, 0.119494267f},
      {1.f, -0.5018f, 0.3508f, -0.2251f});
  return mul_add(kSlope(rest), rest, to_floats(octave) * F::all(kLn2 / (1 << F::kFractionBits)));
}

// For x that is positive, normal and finite.
template <class V, class F = Format<V>>
inline V log_ordinary(V x) {
  const auto octave = octave_of(x);
  return log_from_parts(octave, (V)((typename F::Bits)x - octave) - F::all(1));
}

// Whether any lane is NaN or outside [low, high), for positive bounds. Such numbers are ordered as their bits are.
template <class V, class F = Format<V>>
inline bool any_outside(V x, float low, float high) {
  using Unsigned = Vector<std::make_unsigned_t<BitsOf<ElementOf<V>>>>;
  using Signed = typename F::Bits;
  const Unsigned first = (Unsigned)F::all(low), span = (Unsigned)F::all(high) - first, sign = (Unsigned)F::all(-0.f);
  // Moving the range to the bottom of the signed numbers lets one comparison check both ends.
  return any((Signed)((Unsigned)x + (sign - first)) > (Signed)(span + ~sign));
}

template <class V, class F = Format<V>>
inline V log(V x) {
  if (KERNELS_RARELY(any_outside(x, F::kSmallest, kInfinity))) {
    const auto subnormal = less(x, F::all(F::kSmallest)), ordinary = less(V{}, x) & less(x, F::all(kInfinity));
    const V value = log_ordinary(select(subnormal, x * F::all(1 << F::kFractionBits), x)) -
                    select(subnormal, F::all(F::kFractionBits * kLn2), V{});
    // The root of a negative number is NaN, and that of infinity is infinity.
    return select(ordinary, value, select(equal(x, V{}), F::all(-kInfinity), sqrt(x)));
  }
  return log_ordinary(x);
}

// log(1 + x) for x >= 0, which keeps its digits near zero.
template <class V, class F = Format<V>>
inline V log1p_nonnegative(V x) {
  constexpr float kLarge = F::kHalf ? 0x1p13f : 0x1p100f;
  const V one = F::all(1);
  const auto octave = octave_of(x + one);
  const V scale = (V)((typename F::Bits)one - octave);
  const V value = log_from_parts(octave, mul_add(x, scale, scale - one));
  if (KERNELS_RARELY(any_outside(x + one, 1, kLarge))) {
    return select(less_equal(V{}, x) & less(x, F::all(kLarge / 2)), value, log(x));
  }
  return value;
}

// At either limit the power of two has become zero or infinity.
template <class V, class F = Format<V>>
inline V sigmoid(V x) {
  return divide(F::all(1), F::all(1) + SplitExp(clamp(-x, SplitExp<V>::kLowest, SplitExp<V>::kHighest)).exp());
}

template <class V, class F = Format<V>>
inline V tanh(V x) {
  using T = typename F::Element;
  static constexpr auto kAbove =
      polynomial_of<T>({1.f, 0.128414601f, 0.00286104041f, 1.04763049e-05f}, {1.f, 0.08083f});
  static constexpr auto kBelow =
      polynomial_of<T>({1.f, 0.461746007f, 0.0234459434f, 0.00022605354f, 2.16030983e-07f}, {1.f, 0.412f, 0.006178f});
  constexpr float kLimit = F::kHalf ? 4.5f : 9;  // Beyond this the result rounds to 1.
  x = clamp(x, -kLimit, kLimit);
  const V square = x * x;
  return clamp(divide(x * kAbove(square), kBelow(square)), -1.f, 1.f);
}

}  // namespace kernels
