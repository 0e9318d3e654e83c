#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto is_equal = [](auto a, auto b) { return (a == b) & 1; };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::is_equal>)
