#include "shared/pieces.hpp"

namespace kernels {

class Concat : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    for (int i = 0; i < op.input_count(); ++i) pieces_.add(op.input(i).shape(), op.attr<int64_t>("axis", 0));
  }

  void run(const mkb::Op& op) override {
    with_element_width(op.output(0), [&](auto zero) {
      using T = decltype(zero);
      pieces_.for_each_run(op, op.output(0),
                           [&op, y = output<T>(op, 0)](int piece, int64_t from, int64_t to, int64_t count) {
                             stream_row(input<T>(op, piece) + from, count, y + to);
                           });
    });
  }

 private:
  Pieces pieces_;
};

}  // namespace kernels

MKB_KERNEL(kernels::Concat)
