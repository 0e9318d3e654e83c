#include "shared/arg_extreme.hpp"

MKB_KERNEL(kernels::ArgExtreme<kernels::Smallest>)
