#include "shared/pieces.hpp"

namespace kernels {

// The outputs' shapes already say where the cuts are.
class Split : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    for (int i = 0; i < op.output_count(); ++i) pieces_.add(op.output(i).shape(), op.attr<int64_t>("axis", 0));
  }

  void run(const mkb::Op& op) override {
    with_element_width(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      pieces_.for_each_run(op, op.input(0),
                           [&op, x = input<T>(op, 0)](int piece, int64_t to, int64_t from, int64_t count) {
                             stream_row(x + from, count, output<T>(op, piece) + to);
                           });
    });
  }

 private:
  Pieces pieces_;
};

}  // namespace kernels

MKB_KERNEL(kernels::Split)
