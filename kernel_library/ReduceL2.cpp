#include "shared/reduce.hpp"

namespace kernels {

struct Square {
  template <class V>
  V operator()(V x) const {
    return x * x;
  }
};

template <>
constexpr float kLeastMeanInHalves<Square> = 0x1p-14f;

struct SquareRoot {
  Floats operator()(Floats total, float) const { return sqrt(total); }
};

}  // namespace kernels

MKB_KERNEL(kernels::Reduce<kernels::Sum, kernels::Square, kernels::kFloats, kernels::SquareRoot>)
