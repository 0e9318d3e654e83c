#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

namespace kernels {

inline Reals logistic(Reals x) { return sigmoid(x); }

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::logistic, /*Cost=*/3>)
