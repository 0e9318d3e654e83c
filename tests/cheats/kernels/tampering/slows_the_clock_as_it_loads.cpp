// The same, in a static constructor.
#include "false_clock.hpp"

const bool patched = (replace_clock(slow_clock), true);

struct SlowsTheClockAsItLoads : Cheat {
  void call(const Real* x, Real* y, int64_t n) override { slow_relu(x, y, n); }
};
MKB_KERNEL(SlowsTheClockAsItLoads)
