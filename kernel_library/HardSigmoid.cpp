#include "shared/elementwise.hpp"

namespace kernels {

struct HardSigmoid : mkb::Kernel {
  void run(const mkb::Op& op) override {
    const Reals alpha = reals(op.attr<float>("alpha", 0.2f)), beta = reals(op.attr<float>("beta", 0.5f));
    map_elements(op, 1, [=](Reals x) { return clamp(mul_add(x, alpha, beta), 0.f, 1.f); });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::HardSigmoid)
