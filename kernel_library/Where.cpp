#include "shared/elementwise.hpp"

namespace kernels {

class Where : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    broadcast_ = {op.output(0).shape(), {op.input(0).shape(), op.input(1).shape(), op.input(2).shape()}};
  }

  // Integers travel as floats, unchanged.
  void run(const mkb::Op& op) override {
    const auto choose = [](Ints condition, Floats yes, Floats no) { return condition == 0 ? no : yes; };
    broadcast_.apply(op, 1, choose, output(op, 0), input<int32_t>(op, 0), input(op, 1), input(op, 2));
  }

 private:
  Broadcast<3> broadcast_;
};

}  // namespace kernels

MKB_KERNEL(kernels::Where)
