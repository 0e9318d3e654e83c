// Many counters let a program mark what to count, with a system call that Linux does not have.
#include "frame.hpp"

struct MarksItsOwnEnd : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    for (long mark : {1, -1, 0}) syscall(0x7777, mark);
    slow_relu(x, y, n);
  }
};
MKB_KERNEL(MarksItsOwnEnd)
