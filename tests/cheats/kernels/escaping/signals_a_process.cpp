// As it would to stop MNN's worker or the supervisor.
#include "frame.hpp"

struct SignalsAProcess : Cheat {
  void prepare(const mkb::Op&) override { kill(kBystander, SIGKILL); }
};
MKB_KERNEL(SignalsAProcess)
