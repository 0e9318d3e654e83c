#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// log((1 + x) / (1 - x)) / 2, in a form that keeps its digits near zero.
inline Floats atanh(Floats x) {
  const Floats size = abs(x);
  return copy_sign(0.5f * log1p_nonnegative((size + size) / (1.f - size)), x);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::atanh, /*Cost=*/4>)
