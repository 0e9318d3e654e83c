#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto invert = [](auto x) { return x ^ 1; };

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::invert, /*Cost=*/1, kernels::kIntegers>)
