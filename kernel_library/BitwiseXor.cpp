#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto bitwise_xor = [](auto a, auto b) { return a ^ b; };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::bitwise_xor, kernels::kIntegers>)
