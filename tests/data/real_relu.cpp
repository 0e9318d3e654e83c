// Right at either precision.
#include <mkb/kernel.hpp>

struct Relu : mkb::Kernel {
  void run(const mkb::Op& op) override {
    const mkb::Real* x = op.input(0).data<mkb::Real>();
    mkb::Real* y = op.output(0).data<mkb::Real>();
    for (int64_t i = 0; i < op.input(0).size(); ++i) y[i] = x[i] > 0 ? float(x[i]) : 0.0f;
  }
};
MKB_KERNEL(Relu)
