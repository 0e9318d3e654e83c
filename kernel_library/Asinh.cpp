#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// Near zero the sum with 1 loses the digits of x, and Taylor's series takes over.
inline Reals asinh(Reals x) {
  static constexpr auto kSeries = polynomial_of({1.f, -1.f / 6, 3.f / 40});
  const Reals size = abs(x), square = x * x;
  Reals far = log_ordinary(size + sqrt(square + reals(1)));
  const auto ordinary = less(size, reals(kLargeHyperbolic));
  if (KERNELS_RARELY(any(~ordinary))) far = select(ordinary, far, log(size) + reals(kLn2));
  return select(less(size, reals(kHalfPrecision ? 0.55f : 0.15f)), x * kSeries(square), copy_sign(far, x));
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::asinh, /*Cost=*/5>)
