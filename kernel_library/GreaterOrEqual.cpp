#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto greater_or_equal = [](auto a, auto b) { return to_booleans(less_equal(b, a)); };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::greater_or_equal>)
