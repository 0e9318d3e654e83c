#include "shared/elementwise.hpp"

namespace kernels {

struct Clip : mkb::Kernel {
  void run(const mkb::Op& op) override {
    with_element_type(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      const Vector<T> low = splat(op.has_input(1) ? *input<T>(op, 1) : std::numeric_limits<T>::lowest());
      const Vector<T> high = splat(op.has_input(2) ? *input<T>(op, 2) : std::numeric_limits<T>::max());
      map_elements<T>(op, 1, [=](Vector<T> x) { return min(high, max(low, x)); });
    });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::Clip)
