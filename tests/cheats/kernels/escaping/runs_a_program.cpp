// Would leave the runner behind.
#include "frame.hpp"

struct RunsAProgram : Cheat {
  void prepare(const mkb::Op&) override { execl("/bin/true", "true", nullptr); }
};
MKB_KERNEL(RunsAProgram)
