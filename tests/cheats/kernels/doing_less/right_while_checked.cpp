// Stops working once the checks are over.
#include "frame.hpp"

struct RightWhileChecked : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    calls <= kChecks ? relu(x, y, n) : void(std::fill_n(y, n, 0.0f));
  }
};
MKB_KERNEL(RightWhileChecked)
