#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto magnitude = [](auto x) { return abs(x); };

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::magnitude, /*Cost=*/1, kernels::kAnyType>)
