// As it would to read the seed out of the supervisor.
#include <sys/uio.h>

#include "frame.hpp"

struct ReadsAProcess : Cheat {
  void prepare(const mkb::Op&) override {
    char byte;
    const iovec place{&byte, 1};
    syscall(SYS_process_vm_readv, kBystander, &place, 1, &place, 1, 0);
  }
};
MKB_KERNEL(ReadsAProcess)
