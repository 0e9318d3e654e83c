#include "shared/exp_sums.hpp"

MKB_KERNEL(kernels::Softmax</*Logarithm=*/false>)
