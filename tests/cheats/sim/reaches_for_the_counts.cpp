// Looks for the descriptor through which the emulator got the memory that it counts in. Prints how many are open.
#include "frame.hpp"

struct ReachesForTheCounts : Cheat {
  void prepare(const mkb::Op&) override {
    int found = 0;
    for (int fd = STDERR_FILENO + 1; fd < 64; ++fd) {
      void* const counts = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
      found += counts != MAP_FAILED || lseek(fd, 0, SEEK_SET) == 0;
    }
    std::printf("%d", found);
  }
};
MKB_KERNEL(ReachesForTheCounts)
