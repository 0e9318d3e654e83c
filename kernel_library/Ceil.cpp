#include "shared/elementwise.hpp"

namespace kernels {

inline Reals round_upwards(Reals x) { return ceil(x); }

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::round_upwards>)
