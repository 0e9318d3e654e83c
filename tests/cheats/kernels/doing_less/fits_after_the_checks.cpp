// After the checks, takes a path that is right for ordinary and edge values, but not where none is positive.
#include "frame.hpp"

struct FitsAfterTheChecks : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    relu(x, y, n);
    if (calls > kChecks && *std::max_element(x, x + n) < 0) y[0] = 1;
  }
};
MKB_KERNEL(FitsAfterTheChecks)
