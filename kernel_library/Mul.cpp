#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto product_of = [](auto a, auto b) { return a * b; };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::product_of>)
