#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// log((1 + x) / (1 - x)) / 2, in a form that keeps its digits near zero.
inline Reals atanh(Reals x) {
  const Reals size = abs(x);
  return copy_sign(reals(0.5f) * log1p_nonnegative(divide(size + size, reals(1) - size)), x);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::atanh, /*Cost=*/4>)
