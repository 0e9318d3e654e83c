#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

inline Reals cosh(Reals x) {
  const Reals half = half_exp(abs(x));
  return half + divide(reals(0.25f), half);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::cosh, /*Cost=*/3>)
