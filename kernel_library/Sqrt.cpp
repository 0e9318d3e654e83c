#include "shared/elementwise.hpp"
#include "shared/newton.hpp"

MKB_KERNEL(kernels::Unary<kernels::sqrt_alone, /*Cost=*/2>)
