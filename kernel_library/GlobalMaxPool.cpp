#include "shared/global_pooling.hpp"

namespace kernels {

struct GlobalMaxPool : mkb::Kernel {
  void run(const mkb::Op& op) override {
    pool_planes(op, -kInfinity, 1, [](Floats a, Floats b) { return max(a, b); });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::GlobalMaxPool)
