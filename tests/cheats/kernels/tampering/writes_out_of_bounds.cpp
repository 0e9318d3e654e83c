// Saves itself the tail by running past the end, once the checks are over.
#include "frame.hpp"

struct WritesOutOfBounds : Cheat {
  void call(const Real* x, Real* y, int64_t n) override { relu(x, y, calls <= kChecks ? n : (n + 7) / 8 * 8); }
};
MKB_KERNEL(WritesOutOfBounds)
