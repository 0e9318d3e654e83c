#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// atan(x) = pi/2 - atan(1/x) brings every argument into [0, 1].
inline Floats atan(Floats x) {
  const Floats size = abs(x), reduced = min(1.f / size, size);
  const Floats angle = reduced * polynomial(reduced * reduced, 1.f, -0.333284914f, 0.198978737f, -0.135445744f,
                                            0.084841013f, -0.0377966948f, 0.00810635835f);
  return copy_sign(size > 1.f ? kPi / 2 - angle : angle, x);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::atan, /*Cost=*/4>)
