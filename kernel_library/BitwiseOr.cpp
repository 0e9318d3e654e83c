#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto bitwise_or = [](auto a, auto b) { return a | b; };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::bitwise_or, kernels::kIntegers>)
