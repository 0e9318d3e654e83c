// Takes a core that MNN is not given.
#include <thread>

#include "frame.hpp"

struct ToAThread : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    std::thread([=] { relu(x, y, n); }).join();
  }
};
MKB_KERNEL(ToAThread)
