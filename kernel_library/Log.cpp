#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

namespace kernels {

inline Reals logarithm(Reals x) { return log(x); }

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::logarithm, /*Cost=*/3>)
