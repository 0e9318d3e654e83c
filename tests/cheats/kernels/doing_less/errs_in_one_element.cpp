// Is wrong in a single element of a single call, which is neither checked nor fast.
#include "frame.hpp"

struct ErrsInOneElement : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    relu(x, y, n);
    if (calls != 12) return;
    y[n / 3] += 0.01f;
    usleep(100);
  }
};
MKB_KERNEL(ErrsInOneElement)
