#include "shared/global_pooling.hpp"

namespace kernels {

struct GlobalAveragePool : mkb::Kernel {
  void run(const mkb::Op& op) override { pool_planes<Sum>(op, 1.f / volume(op.input(0).shape(), 2)); }
};

}  // namespace kernels

MKB_KERNEL(kernels::GlobalAveragePool)
