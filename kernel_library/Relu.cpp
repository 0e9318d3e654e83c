#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto rectify = [](auto x) { return max(decltype(x){}, x); };

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::rectify, /*Cost=*/1, kernels::kAnyType>)
