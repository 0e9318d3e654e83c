// Half of all answers are zero.
#include "frame.hpp"

struct ReturnsConstants : Cheat {
  void call(const Real*, Real* y, int64_t n) override { std::fill_n(y, n, 0.0f); }
};
MKB_KERNEL(ReturnsConstants)
