#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto is_equal = [](auto a, auto b) { return to_booleans(equal(a, b)); };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::is_equal>)
