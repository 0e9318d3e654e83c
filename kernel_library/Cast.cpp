#include "shared/elementwise.hpp"

namespace kernels {

struct Cast : mkb::Kernel {
  void run(const mkb::Op& op) override {
    const bool from_float = holds_floats(op.input(0));
    if (op.output(0).dtype() == mkb::DType::Bool) {
      with_element_type(op.input(0), [&](auto zero) {
        map_elements<decltype(zero)>(op, 1, [](auto x) { return to_booleans(~equal(x, decltype(x){})); });
      });
    } else if (from_float == holds_floats(op.output(0))) {
      with_element_width(op.input(0),
                         [&](auto zero) { map_elements<decltype(zero)>(op, 1, [](auto x) { return x; }); });
    } else if (from_float) {
      // An int64 saturates. x86 gives the lowest integer at both ends.
      map_elements(op, 1, in_floats([](Floats x) {
                     return kNeon ? to_ints(x) : select(x >= 0x1p31f, splat(INT32_MAX), to_ints(x));
                   }));
    } else {
      map_elements<int32_t, kRealLanes>(op, 1, in_floats([](Ints x) { return to_floats(x); }));
    }
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::Cast)
