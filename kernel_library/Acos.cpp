#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// With the root taken out, what is left of the arccosine is smooth all the way to 1.
inline Reals acos(Reals x) {
  static constexpr auto kRest =
      polynomial_of({1.57079518f, -0.214509428f, 0.0878526047f, -0.0448921174f, 0.01927335f, -0.00430705352f},
                    {1.57f, -0.2019f, 0.04645f});
  const Reals size = abs(x), angle = sqrt(reals(1) - size) * kRest(size);
  return select(less(x, Reals{}), reals(kPi) - angle, angle);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::acos, /*Cost=*/3>)
