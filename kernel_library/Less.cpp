#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto is_less = [](auto a, auto b) { return to_booleans(less(a, b)); };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::is_less>)
