#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto sign = [](auto x) {
  const auto zero = decltype(x){}, one = splat<ElementOf<decltype(x)>>(1);
  return select(less(zero, x), one, select(less(x, zero), -one, x));
};

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::sign, /*Cost=*/1, kernels::kAnyType>)
