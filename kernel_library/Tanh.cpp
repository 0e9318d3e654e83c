#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

namespace kernels {

inline Reals hyperbolic_tangent(Reals x) { return tanh(x); }

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::hyperbolic_tangent, /*Cost=*/3>)
