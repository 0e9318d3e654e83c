#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// asin(x) = pi/2 - 2 asin(sqrt((1 - x) / 2)) brings every argument into [0, 1/2].
inline Reals asin(Reals x) {
  static constexpr auto kHalfRest = polynomial_of({0.5f, -0.5f}), kComplement = polynomial_of({kPi / 2, -2.f});
  static constexpr auto kSlope =
      polynomial_of({1.f, 0.166655794f, 0.0754053146f, 0.0400349833f, 0.0499531217f}, {1.f, 0.1651f, 0.0943f});
  const Reals size = abs(x), square = min(size * size, kHalfRest(size));
  const auto steep = less(reals(0.5f), size);
  const Reals angle = select(steep, sqrt(square), size) * kSlope(square);
  return copy_sign(select(steep, kComplement(angle), angle), x);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::asin, /*Cost=*/3>)
