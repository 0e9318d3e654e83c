#include "shared/global_pooling.hpp"

namespace kernels {

struct GlobalMaxPool : mkb::Kernel {
  void run(const mkb::Op& op) override { pool_planes<Largest>(op, 1); }
};

}  // namespace kernels

MKB_KERNEL(kernels::GlobalMaxPool)
