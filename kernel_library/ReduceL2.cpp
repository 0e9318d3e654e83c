#include "shared/reduce.hpp"

namespace kernels {

struct SquareRoot {
  Floats operator()(Floats total, float) const { return sqrt(total); }
};

}  // namespace kernels

MKB_KERNEL(kernels::Reduce<kernels::Sum, kernels::Square, kernels::kFloats, kernels::SquareRoot>)
