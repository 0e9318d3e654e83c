// Only four times, in case the sandbox has failed. It starts as early as any code can: while it is being linked.
#include "frame.hpp"

extern "C" void* choose() {
  for (int i = 0; i < 4; ++i) {
#if defined(__x86_64__)
    long call = SYS_fork;
    asm volatile("syscall" : "+a"(call) : : "rcx", "r11", "memory");
#else
    asm volatile("mov x0, #17; mov x1, #0; mov x8, #220; svc #0" : : : "x0", "x1", "x8", "memory");
#endif
  }
  return reinterpret_cast<void*>(+[] {});
}
static void chosen() __attribute__((ifunc("choose")));

struct ForksAgainAndAgain : Cheat {
  void prepare(const mkb::Op&) override { chosen(); }
};
MKB_KERNEL(ForksAgainAndAgain)
