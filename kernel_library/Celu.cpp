#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

namespace kernels {

struct Celu : mkb::Kernel {
  void run(const mkb::Op& op) override {
    const float alpha = op.attr<float>("alpha", 1), inverse = 1 / alpha;
    require(alpha > 0, "this kernel needs a positive alpha");
    map_elements(op, 3, [=](Reals x) {
      return select(less(x, Reals{}), reals(alpha) * expm1_nonpositive(x * reals(inverse)), x);
    });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::Celu)
