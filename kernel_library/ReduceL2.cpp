#include "shared/reduce.hpp"

namespace kernels {

struct Square {
  Floats operator()(Floats x) const { return x * x; }
};

struct ReduceL2 : Reduce<Sum, Square, kFloats> {
  void run(const mkb::Op& op) override {
    Reduce::run(op);
    for_each_vector(op.output(0).size(),
                    [y = output(op, 0)](int64_t i, auto lanes) { store(y + i, sqrt(load(y + i, lanes)), lanes); });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::ReduceL2)
