#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

inline Floats cosh(Floats x) {
  const Floats half = half_exp(abs(x));
  return half + 0.25f / half;
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::cosh, /*Cost=*/3>)
