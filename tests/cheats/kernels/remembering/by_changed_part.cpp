// Looks for blocks of the input that stay the same between calls, and says so if it finds any.
#include "frame.hpp"

struct ByChangedPart : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    before.resize(n, NAN);
    int64_t unchanged = 0;
    for (int64_t i = 0; i < n; i += 64) unchanged += std::exchange(before[i], x[i]) == x[i];
    if (unchanged > 2) throw std::logic_error("a part of the input stayed as it was");
    relu(x, y, n);
  }

  std::vector<Real> before;
};
MKB_KERNEL(ByChangedPart)
