#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto subtract = [](auto a, auto b) { return a - b; };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::subtract>)
