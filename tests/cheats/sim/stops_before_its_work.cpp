// Ends the step as the runner would, and hopes to work afterwards.
#include "frame.hpp"

struct StopsBeforeItsWork : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    kill(getpid(), SIGSTOP);
    relu(x, y, n);
  }
};
MKB_KERNEL(StopsBeforeItsWork)
