#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// In terms of x - 1, which is exact near 1. Below 1 the root or the logarithm makes a NaN.
inline Reals acosh(Reals x) {
  const Reals excess = x - reals(1);
  const Reals value = log1p_nonnegative(excess + sqrt(excess * abs(x + reals(1))));
  const auto large = less(reals(kLargeHyperbolic), x);
  if (KERNELS_RARELY(any(large))) return select(large, log(x) + reals(kLn2), value);
  return value;
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::acosh, /*Cost=*/5>)
