#include "shared/reduce.hpp"

namespace kernels {

struct Magnitude {
  template <class V>
  V operator()(V x) const {
    return abs(x);
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::Reduce<kernels::Sum, kernels::Magnitude>)
