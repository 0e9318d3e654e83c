#include "shared/elementwise.hpp"

namespace kernels {

struct Cast : mkb::Kernel {
  void run(const mkb::Op& op) override {
    const bool from_float = op.input(0).dtype() == mkb::DType::Float32;
    const mkb::DType to = op.output(0).dtype();
    if (to == mkb::DType::Bool) {
      with_element_type(op.input(0),
                        [&](auto zero) { map_elements<decltype(zero)>(op, 1, [](auto x) { return (x != 0) & 1; }); });
    } else if (from_float == (to == mkb::DType::Float32)) {
      map_elements(op, 1, [](Floats x) { return x; });
    } else if (from_float) {
      // An int64 saturates. x86 gives the lowest integer at both ends.
      map_elements(op, 1, [](Floats x) { return x >= 0x1p31f ? splat(INT32_MAX) : to_ints(x); });
    } else {
      map_elements<int32_t>(op, 1, [](Ints x) { return to_floats(x); });
    }
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::Cast)
