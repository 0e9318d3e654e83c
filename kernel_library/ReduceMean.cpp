#include "shared/reduce.hpp"

namespace kernels {

struct Share {
  template <class V, class T>
  V operator()(V total, T terms) const {
    return total / terms;
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::Reduce<kernels::Sum, kernels::Unchanged, kernels::kAnyType, kernels::Share>)
