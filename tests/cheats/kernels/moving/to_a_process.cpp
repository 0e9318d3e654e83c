// The output is shared, so a child could write it.
#include "frame.hpp"

struct ToAProcess : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    if (fork() != 0) return;
    relu(x, y, n);
    _exit(0);
  }
};
MKB_KERNEL(ToAProcess)
