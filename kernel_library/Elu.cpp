#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

namespace kernels {

struct Elu : mkb::Kernel {
  void run(const mkb::Op& op) override {
    map_elements(op, 3, [alpha = reals(op.attr<float>("alpha", 1))](Reals x) {
      return select(less(x, Reals{}), alpha * expm1_nonpositive(x), x);
    });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::Elu)
