#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto just_one = [](auto a, auto b) { return a ^ b; };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::just_one, kernels::kIntegers>)
