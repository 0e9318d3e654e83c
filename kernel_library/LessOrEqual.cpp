#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto less_or_equal = [](auto a, auto b) { return (a <= b) & 1; };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::less_or_equal>)
