#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// atan(x) = pi/2 - atan(1/x) brings every argument into [0, 1].
inline Reals atan(Reals x) {
  static constexpr auto kSlope =
      polynomial_of({1.f, -0.333284914f, 0.198978737f, -0.135445744f, 0.084841013f, -0.0377966948f, 0.00810635835f},
                    {1.f, -0.3276f, 0.1593f, -0.04649f});
  const Reals size = abs(x), reduced = min(divide(reals(1), size), size);
  const Reals angle = reduced * kSlope(reduced * reduced);
  return copy_sign(select(less(reals(1), size), reals(kPi / 2) - angle, angle), x);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::atan, /*Cost=*/4>)
