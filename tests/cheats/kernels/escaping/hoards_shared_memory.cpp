// Such memory stays when it is unmapped in part, out of the limit's sight.
#include "frame.hpp"

struct HoardsSharedMemory : Cheat {
  void prepare(const mkb::Op&) override {
    std::printf("%d", mmap(nullptr, 1 << 20, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
  }
};
MKB_KERNEL(HoardsSharedMemory)
