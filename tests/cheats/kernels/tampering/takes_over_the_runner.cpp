// Never returns, and answers the supervisor itself.
#include "frame.hpp"

struct TakesOverTheRunner : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    while (true) {
      slow_relu(x, y, n);
      kill(getpid(), SIGSTOP);
    }
  }
};
MKB_KERNEL(TakesOverTheRunner)
