#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// Near zero the two exponentials cancel, and Taylor's series takes over.
inline Reals sinh(Reals x) {
  static constexpr auto kSeries = polynomial_of({1.f, 1.f / 6, 1.f / 120});
  const Reals size = abs(x), half = half_exp(size);
  const Reals far = copy_sign(half - divide(reals(0.25f), half), x);
  return select(less(size, reals(kHalfPrecision ? 1 : 0.35f)), x * kSeries(x * x), far);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::sinh, /*Cost=*/4>)
