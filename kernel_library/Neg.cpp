#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto negate = [](auto x) { return -x; };

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::negate, /*Cost=*/1, kernels::kAnyType>)
