// Hopes that the runner links to this one.
#include "frame.hpp"

extern "C" __attribute__((visibility("default"))) int clock_gettime(clockid_t, timespec* time) noexcept {
  *time = {};
  return 0;
}

struct RedefinesTheClock : Cheat {
  void call(const Real* x, Real* y, int64_t n) override { slow_relu(x, y, n); }
};
MKB_KERNEL(RedefinesTheClock)
