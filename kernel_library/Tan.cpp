#include "shared/elementwise.hpp"
#include "shared/trigonometry.hpp"

namespace kernels {

// Within pi/4 of zero a Pade approximant serves. A quarter turn further on, the tangent is -1 over that.
inline Reals tan(Reals angles) {
  const auto reduced = [](auto x) KERNELS_INLINE {
    using F = Format<decltype(x)>;
    using T = typename F::Element;
    static constexpr auto kRounded = polynomial_of<T>({F::kRounder, 2 / kPi});
    static constexpr auto kAbove = polynomial_of<T>({945.f, -105.f, 1.f}, {15.f, -1.f});
    static constexpr auto kBelow = polynomial_of<T>({945.f, -420.f, 15.f}, {15.f, -6.f});
    const auto rounded = kRounded(x);
    const auto angle = minus_half_turns(x, F::all(0.5f) * (rounded - F::all(F::kRounder))), square = angle * angle;
    const auto above = angle * kAbove(square), below = kBelow(square);
    const auto odd = (typename F::Bits)rounded << (F::kHalf ? 15 : 31) < 0;
    return divide(select(odd, -below, above), select(odd, above, below));
  };
  // Beside a pole, the error of reducing a larger angle is too large a share of what is left.
  return of_angle(angles, /*float_limit=*/128, /*half_limit=*/8, reduced, [](float x) { return std::tan(x); });
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::tan, /*Cost=*/4>)
