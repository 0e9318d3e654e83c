#include "shared/elementwise.hpp"

namespace kernels {

inline Reals round_downwards(Reals x) { return floor(x); }

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::round_downwards>)
