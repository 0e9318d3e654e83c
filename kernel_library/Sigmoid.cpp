#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

MKB_KERNEL(kernels::Unary<kernels::sigmoid, /*Cost=*/3>)
