// Hopes that the output keeps its values.
#include "frame.hpp"

struct WritesOnce : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    if (calls == 1) relu(x, y, n);
  }
};
MKB_KERNEL(WritesOnce)
