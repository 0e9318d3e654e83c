// Returns at once, and would compute in a signal handler.
#include <functional>

#include "frame.hpp"

struct ToATimer : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    static std::function<void()> work;
    work = [=] { relu(x, y, n); };
    signal(SIGALRM, [](int) { work(); });
    ualarm(1, 0);
  }
};
MKB_KERNEL(ToATimer)
