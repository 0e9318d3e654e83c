#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

inline Reals sin(Reals angles) {
  const auto reduced = [](auto x) KERNELS_INLINE {
    using F = Format<decltype(x)>;
    static constexpr auto kRounded = polynomial_of<typename F::Element>({F::kRounder, 1 / kPi});
    const auto rounded = kRounded(x);
    return signed_sine(minus_half_turns(x, rounded - F::all(F::kRounder)), rounded);
  };
  return of_angle(angles, /*float_limit=*/1e5f, /*half_limit=*/64, reduced, [](float x) { return std::sin(x); });
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::sin, /*Cost=*/3>)
