#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// Near zero the two exponentials cancel, and Taylor's series takes over.
inline Floats sinh(Floats x) {
  const Floats size = abs(x), half = half_exp(size);
  return size < 0.35f ? x * polynomial(x * x, 1.f, 1.f / 6, 1.f / 120) : copy_sign(half - 0.25f / half, x);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::sinh, /*Cost=*/4>)
