#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto both = [](auto a, auto b) { return a & b; };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::both, kernels::kIntegers>)
