#include "shared/elementwise.hpp"

namespace kernels {

inline Reals round_to_even(Reals x) { return round(x); }

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::round_to_even>)
