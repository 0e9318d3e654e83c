#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto is_not_a_number = [](auto x) { return to_booleans(~equal(x, x)); };

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::is_not_a_number>)
