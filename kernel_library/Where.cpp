#include "shared/elementwise.hpp"

namespace kernels {

class Where : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    broadcast_ = {op.output(0).shape(), {op.input(0).shape(), op.input(1).shape(), op.input(2).shape()}};
  }

  void run(const mkb::Op& op) override {
    with_element_width(op.output(0), [&](auto zero) {
      using T = decltype(zero);
      const auto choose = [](auto condition, Vector<T> yes, Vector<T> no) {
        return select(is_false(condition), no, yes);
      };
      broadcast_.apply(op, 1, choose, output<T>(op, 0), input<int32_t>(op, 0), input<T>(op, 1), input<T>(op, 2));
    });
  }

 private:
  Broadcast<3> broadcast_;
};

}  // namespace kernels

MKB_KERNEL(kernels::Where)
