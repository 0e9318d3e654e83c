#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// cos(x) = (-1)^n sin(x - (n - 1/2) pi)
inline Reals cos(Reals angles) {
  const auto reduced = [](auto x) KERNELS_INLINE {
    using F = Format<decltype(x)>;
    static constexpr auto kHalfTurns = polynomial_of<typename F::Element>({0.5f, 1 / kPi});
    const auto rounded = kHalfTurns(x) + F::all(F::kRounder);
    return signed_sine(minus_half_turns(x, rounded - F::all(F::kRounder) - F::all(0.5f)), rounded);
  };
  return of_angle(angles, /*float_limit=*/1e5f, /*half_limit=*/64, reduced, [](float x) { return std::cos(x); });
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::cos, /*Cost=*/3>)
