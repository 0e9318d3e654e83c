#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// asin(x) = pi/2 - 2 asin(sqrt((1 - x) / 2)) brings every argument into [0, 1/2].
inline Floats asin(Floats x) {
  const Floats size = abs(x), square = min(size * size, mul_add(size, splat(-0.5f), splat(0.5f)));
  const Ints steep = size > 0.5f;
  const Floats angle = (steep ? sqrt(square) : size) *
                       polynomial(square, 1.f, 0.166655794f, 0.0754053146f, 0.0400349833f, 0.0499531217f);
  return copy_sign(steep ? mul_add(angle, splat(-2.f), splat(kPi / 2)) : angle, x);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::asin, /*Cost=*/3>)
