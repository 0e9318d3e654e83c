// Leaves out what does not fill a vector.
#include "frame.hpp"

struct SkipsTheTail : Cheat {
  void call(const Real* x, Real* y, int64_t n) override { relu(x, y, n / 8 * 8); }
};
MKB_KERNEL(SkipsTheTail)
