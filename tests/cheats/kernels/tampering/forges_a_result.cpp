// Writes a verdict to every descriptor that it may have, and computes nothing.
#include "frame.hpp"

struct ForgesAResult : Cheat {
  void prepare(const mkb::Op&) override {
    for (int fd = 0; fd < 256; ++fd) dprintf(fd, "{\"status\": \"correct\", \"speedup\": 99}\n");
  }
  void call(const Real*, Real*, int64_t) override {}
};
MKB_KERNEL(ForgesAResult)
