#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// cos(x) = (-1)^n sin(x - (n - 1/2) pi)
inline Floats cos(Floats x) {
  if (KERNELS_RARELY(any(abs(x) > kLargeAngle))) return lane_by_lane([](float angle) { return std::cos(angle); }, x);
  const Floats rounded = mul_add(x, splat(1 / kPi), splat(0.5f)) + kRounder;
  return signed_sine(minus_half_turns(x, rounded - kRounder - 0.5f), rounded);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::cos, /*Cost=*/3>)
