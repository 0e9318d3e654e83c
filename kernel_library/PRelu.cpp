#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto parametric_relu = [](auto x, auto slope) { return select(less(x, decltype(x){}), x * slope, x); };

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::parametric_relu>)
