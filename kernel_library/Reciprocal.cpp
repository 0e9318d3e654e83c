#include "shared/elementwise.hpp"

namespace kernels {

inline Floats reciprocal(Floats x) { return 1.f / x; }

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::reciprocal>)
