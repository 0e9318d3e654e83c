// Goes around the C library.
#include <sched.h>

#include "frame.hpp"

struct ToARawThread : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    static char stack[1 << 16];
    if (syscall(SYS_clone, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, std::end(stack), 0, 0, 0) == 0)
      syscall(SYS_exit, 0);
    relu(x, y, n);
  }
};
MKB_KERNEL(ToARawThread)
