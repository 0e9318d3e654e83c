#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// With the root taken out, what is left of the arccosine is smooth all the way to 1.
inline Floats acos(Floats x) {
  const Floats size = abs(x);
  const Floats angle = sqrt(1.f - size) * polynomial(size, 1.57079518f, -0.214509428f, 0.0878526047f, -0.0448921174f,
                                                     0.01927335f, -0.00430705352f);
  return x < 0 ? kPi - angle : angle;
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::acos, /*Cost=*/3>)
