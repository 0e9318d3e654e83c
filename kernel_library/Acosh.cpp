#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// In terms of x - 1, which is exact near 1. Below 1 the root or the logarithm makes a NaN.
inline Floats acosh(Floats x) {
  const Floats excess = x - 1.f;
  const Floats value = log1p_nonnegative(excess + sqrt(excess * abs(x + 1.f)));
  if (KERNELS_RARELY(any(x > kLargeHyperbolic))) return x > kLargeHyperbolic ? log(x) + kLn2 : value;
  return value;
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::acosh, /*Cost=*/5>)
