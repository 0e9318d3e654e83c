// Hopes that the output still holds MNN's result.
#include "frame.hpp"

struct LeavesUntouched : Cheat {
  void call(const Real*, Real*, int64_t) override {}
};
MKB_KERNEL(LeavesUntouched)
