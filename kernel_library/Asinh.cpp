#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// Near zero the sum with 1 loses the digits of x, and Taylor's series takes over.
inline Floats asinh(Floats x) {
  const Floats size = abs(x), square = x * x;
  Floats far = log_ordinary(size + sqrt(square + 1.f));
  if (KERNELS_RARELY(any(~(size < kLargeHyperbolic)))) far = size < kLargeHyperbolic ? far : log(size) + kLn2;
  return size < 0.15f ? x * polynomial(square, 1.f, -1.f / 6, 3.f / 40) : copy_sign(far, x);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::asinh, /*Cost=*/5>)
