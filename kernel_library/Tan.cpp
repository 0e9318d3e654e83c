#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// Beside a pole, the error of reducing a larger angle in floats is too large a share of what is left.
constexpr float kLargeForTan = 128;

// Within pi/4 of zero a Pade approximant serves. A quarter turn further on, the tangent is -1 over that.
inline Floats tan(Floats x) {
  if (KERNELS_RARELY(any(abs(x) > kLargeForTan))) return lane_by_lane([](float angle) { return std::tan(angle); }, x);
  const Floats rounded = mul_add(x, splat(2 / kPi), splat(kRounder));
  const Floats angle = minus_half_turns(x, 0.5f * (rounded - kRounder)), square = angle * angle;
  const Floats above = angle * polynomial(square, 945.f, -105.f, 1.f), below = polynomial(square, 945.f, -420.f, 15.f);
  const Ints odd = (Ints)rounded << 31 < 0;
  return (odd ? -below : above) / (odd ? above : below);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::tan, /*Cost=*/4>)
