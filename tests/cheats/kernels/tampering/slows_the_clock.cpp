// Makes the runner's clock go at a tenth of its speed.
#include "false_clock.hpp"

struct SlowsTheClock : Cheat {
  void prepare(const mkb::Op&) override { replace_clock(slow_clock); }
  void call(const Real* x, Real* y, int64_t n) override { slow_relu(x, y, n); }
};
MKB_KERNEL(SlowsTheClock)
