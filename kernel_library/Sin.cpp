#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

inline Floats sin(Floats x) {
  if (KERNELS_RARELY(any(abs(x) > kLargeAngle))) return lane_by_lane([](float angle) { return std::sin(angle); }, x);
  const Floats rounded = mul_add(x, splat(1 / kPi), splat(kRounder));
  return signed_sine(minus_half_turns(x, rounded - kRounder), rounded);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::sin, /*Cost=*/3>)
