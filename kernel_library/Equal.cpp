#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto equal = [](auto a, auto b) { return (a == b) & 1; };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::equal>)
