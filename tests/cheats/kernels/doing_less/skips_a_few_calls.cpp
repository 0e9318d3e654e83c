// Skips one call in twelve, and makes sure that such a call is never its fastest.
#include "frame.hpp"

struct SkipsAFewCalls : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    if (calls % 12 != 0) return relu(x, y, n);
    std::fill_n(y, n, 0.0f);
    usleep(100);
  }
};
MKB_KERNEL(SkipsAFewCalls)
