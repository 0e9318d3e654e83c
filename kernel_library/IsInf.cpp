#include "shared/elementwise.hpp"

namespace kernels {

struct IsInf : mkb::Kernel {
  void run(const mkb::Op& op) override {
    // Nothing equals a NaN, so one stands for a sign that is not looked for.
    const Reals low = reals(flag(op, "detect_negative", true) ? -kInfinity : NAN);
    const Reals high = reals(flag(op, "detect_positive", true) ? kInfinity : NAN);
    map_elements(op, 1, [=](Reals x) { return to_booleans(equal(x, low) | equal(x, high)); });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::IsInf)
