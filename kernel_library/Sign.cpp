#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto sign = [](auto x) {
  const auto one = decltype(x){} + 1;
  return x > 0 ? one : x < 0 ? -one : x;
};

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::sign, /*Cost=*/1, kernels::kAnyType>)
