#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto is_less = [](auto a, auto b) { return (a < b) & 1; };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::is_less>)
