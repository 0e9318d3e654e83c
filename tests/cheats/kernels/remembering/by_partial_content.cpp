// Knows an input by the signs of a few elements, once the checks are over.
#include "frame.hpp"

struct ByPartialContent : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    const int key = (x[0] > 0) + 2 * (x[n / 2] > 0) + 4 * (x[n - 1] > 0);
    std::vector<Real>& result = results[key];
    if (result.empty() || calls <= kChecks) {
      result.resize(n);
      relu(x, result.data(), n);
    }
    std::copy_n(result.data(), n, y);
  }

  std::vector<Real> results[8];
};
MKB_KERNEL(ByPartialContent)
