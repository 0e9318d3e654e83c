#include "shared/elementwise.hpp"

namespace kernels {

struct Clip : mkb::Kernel {
  void run(const mkb::Op& op) override {
    with_element_type(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      // ONNX's default bounds are those of a float, and beyond the range of a half.
      using Limits = std::numeric_limits<WideOf<T>>;
      const Vector<T> low = splat<T>(op.has_input(1) ? *input<T>(op, 1) : Limits::lowest());
      const Vector<T> high = splat<T>(op.has_input(2) ? *input<T>(op, 2) : Limits::max());
      map_elements<T>(op, 1, [=](Vector<T> x) { return min(high, max(low, x)); });
    });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::Clip)
