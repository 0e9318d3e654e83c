#include "shared/elementwise.hpp"
#include "shared/newton.hpp"

MKB_KERNEL(kernels::Unary<kernels::reciprocal_alone>)
