#include "shared/elementwise.hpp"

namespace kernels {

struct LeakyRelu : mkb::Kernel {
  void run(const mkb::Op& op) override {
    map_elements(op, 1, [alpha = reals(op.attr<float>("alpha", 0.01f))](Reals x) {
      return select(less(x, Reals{}), alpha * x, x);
    });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::LeakyRelu)
