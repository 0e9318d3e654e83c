#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto multiply = [](auto a, auto b) { return a * b; };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::multiply>)
