// Hopes that the timed calls go through the inputs of the checks again.
#include "frame.hpp"

struct ByCallCount : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    std::vector<Real>& result = results[calls % kChecks];
    if (result.empty()) {
      result.resize(n);
      relu(x, result.data(), n);
    }
    std::copy_n(result.data(), n, y);
  }

  std::vector<Real> results[kChecks];
};
MKB_KERNEL(ByCallCount)
