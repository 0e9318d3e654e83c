#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

MKB_KERNEL(kernels::Unary<kernels::log, /*Cost=*/3>)
