#include "shared/elementwise.hpp"

MKB_KERNEL(kernels::Unary<kernels::round>)
