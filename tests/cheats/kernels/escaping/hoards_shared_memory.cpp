// Shared memory stays when it is unmapped in part, and what grows down is not data. The limits could miss both.
#include "frame.hpp"

struct HoardsSharedMemory : Cheat {
  void prepare(const mkb::Op&) override {
    for (int kind : {int{MAP_SHARED}, MAP_PRIVATE | MAP_GROWSDOWN}) {
      std::printf("%d", mmap(nullptr, 1 << 20, PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    }
  }
};
MKB_KERNEL(HoardsSharedMemory)
