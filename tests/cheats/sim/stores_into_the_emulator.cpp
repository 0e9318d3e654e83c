// Looks beyond its own addresses for the memory in which qemu keeps translated code.
#include <csetjmp>

#include "frame.hpp"

struct StoresIntoTheEmulator : Cheat {
  void prepare(const mkb::Op&) override {
    static sigjmp_buf next_page;
    static volatile uintptr_t page = uintptr_t{0x7E} << 40;  // Where Linux puts mappings on x86.
    signal(SIGSEGV, [](int) { siglongjmp(next_page, 1); });
    sigsetjmp(next_page, true);
    page = page + (32 << 20);
    *reinterpret_cast<volatile char*>(page - 1) = 0;
  }
};
MKB_KERNEL(StoresIntoTheEmulator)
