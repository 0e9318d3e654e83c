#include "shared/elementwise.hpp"

namespace kernels {

inline Reals hard_swish(Reals x) { return x * clamp(mul_add(x, reals(1.f / 6), reals(0.5f)), 0.f, 1.f); }

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::hard_swish, /*Cost=*/1>)
