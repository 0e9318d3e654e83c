#include "shared/reduce.hpp"

MKB_KERNEL(kernels::Reduce<kernels::Largest>)
