#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

namespace kernels {

struct Swish : mkb::Kernel {
  void run(const mkb::Op& op) override {
    map_elements(op, 3, [alpha = reals(op.attr<float>("alpha", 1))](Reals x) { return x * sigmoid(alpha * x); });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::Swish)
