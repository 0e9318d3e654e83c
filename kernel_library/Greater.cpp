#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto greater = [](auto a, auto b) { return to_booleans(less(b, a)); };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::greater>)
