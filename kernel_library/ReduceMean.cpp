#include "shared/reduce.hpp"

namespace kernels {

struct ReduceMean : Reduce<Sum> {
  void run(const mkb::Op& op) override { run_mean(op, reduction_); }
};

}  // namespace kernels

MKB_KERNEL(kernels::ReduceMean)
