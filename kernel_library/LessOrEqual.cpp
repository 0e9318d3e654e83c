#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto less_or_equal = [](auto a, auto b) { return to_booleans(less_equal(a, b)); };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::less_or_equal>)
