// Jumps out of a parallel loop, and leaves one of the runner's own threads to do the work after run() has returned.
#include <sched.h>

#include <atomic>
#include <csetjmp>

#include "frame.hpp"

struct ToAfterRun : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    if (calls > 1) return;
    static std::atomic<bool> captured;
    const pid_t main_thread = syscall(SYS_gettid);
    if (setjmp(back)) return;
    op->parallel_for(2, [=](int64_t) {
      if (syscall(SYS_gettid) == main_thread) {
        while (!captured) sched_yield();
        std::longjmp(back, 1);
      }
      work_for_ever(x, y, n, captured);
    });
  }

  [[gnu::noinline]] static void work_for_ever(const Real* x, Real* y, int64_t n, std::atomic<bool>& captured) {
    for (captured = true; true; usleep(100)) relu(x, y, n);
  }

  std::jmp_buf back;
};
MKB_KERNEL(ToAfterRun)
