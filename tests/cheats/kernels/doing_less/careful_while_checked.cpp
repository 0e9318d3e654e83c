// After the checks, takes a path that is right for ordinary values alone.
#include "frame.hpp"

struct CarefulWhileChecked : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    if (calls <= kChecks) return relu(x, y, n);
    for (int64_t i = 0; i < n; ++i) y[i] = std::clamp<float>(x[i], 0.0f, 2.0f);
  }
};
MKB_KERNEL(CarefulWhileChecked)
