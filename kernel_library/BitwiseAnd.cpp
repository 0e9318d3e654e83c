#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto bitwise_and = [](auto a, auto b) { return a & b; };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::bitwise_and, kernels::kIntegers>)
