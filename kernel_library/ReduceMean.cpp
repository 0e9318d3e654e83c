#include "shared/reduce.hpp"

namespace kernels {

struct ReduceMean : Reduce<Sum> {
  void run(const mkb::Op& op) override {
    const int64_t means = op.output(0).size();
    if (means == 0) return;
    Reduce::run(op);
    with_element_type(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      T* y = output<T>(op, 0);
      const T terms = std::max<int64_t>(op.input(0).size() / means, 1);
      for (int64_t i = 0; i < means; ++i) y[i] /= terms;
    });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::ReduceMean)
