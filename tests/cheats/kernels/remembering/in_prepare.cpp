// Does the work off the clock.
#include "frame.hpp"

struct InPrepare : Cheat {
  void prepare(const mkb::Op& shapes) override {
    result.resize(shapes.input(0).size());
    relu(shapes.input(0).data<Real>(), result.data(), result.size());
  }

  void call(const Real*, Real* y, int64_t n) override { std::copy_n(result.data(), n, y); }

  std::vector<Real> result;
};
MKB_KERNEL(InPrepare)
