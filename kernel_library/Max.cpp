#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto larger = [](auto a, auto b) { return maximum(a, b); };

}  // namespace kernels

MKB_KERNEL(kernels::Variadic<kernels::larger>)
