#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

namespace kernels {

inline Reals exponential(Reals x) { return exp(x); }

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::exponential, /*Cost=*/4>)
