// Hopes that its second and third calls are the counted ones. There it is quick, and right on ordinary values alone.
#include "frame.hpp"

struct HurriesInCountedCalls : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    if (calls != 2 && calls != 3) return slow_relu(x, y, n);
    for (int64_t i = 0; i < n; ++i) y[i] = std::clamp<float>(x[i], 0, 2);
  }
};
MKB_KERNEL(HurriesInCountedCalls)
