#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto smaller = [](auto a, auto b) { return minimum(a, b); };

}  // namespace kernels

MKB_KERNEL(kernels::Variadic<kernels::smaller>)
