#include "shared/global_pooling.hpp"

namespace kernels {

struct GlobalAveragePool : mkb::Kernel {
  void run(const mkb::Op& op) override {
    pool_planes(op, 0, 1.f / volume(op.input(0).shape(), 2), [](Floats a, Floats b) { return a + b; });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::GlobalAveragePool)
