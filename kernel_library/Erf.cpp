#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

namespace kernels {

inline Reals erf(Reals x) {
  static constexpr auto kAbove = polynomial_of(
      {1.12837923f, 0.329978526f, 0.0698722154f, 0.00925527792f, 0.000325915433f}, {1.128f, 0.5676f, 0.03147f});
  static constexpr auto kBelow = polynomial_of(
      {1.f, 0.625762045f, 0.170553073f, 0.0261973608f, 0.00232886709f, 1.87433834e-05f}, {1.f, 0.8308f, 0.2197f});
  constexpr float kLimit = kHalfPrecision ? 2.75f : 4;  // Beyond this the result rounds to 1.
  x = clamp(x, -kLimit, kLimit);
  const Reals square = x * x;
  return clamp(divide(x * kAbove(square), kBelow(square)), -1.f, 1.f);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::erf, /*Cost=*/3>)
