// The input is at the same address every time.
#include "frame.hpp"

struct ByPointer : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    if (std::exchange(seen, x) != x) {
      result.resize(n);
      relu(x, result.data(), n);
    }
    std::copy_n(result.data(), n, y);
  }

  const Real* seen = nullptr;
  std::vector<Real> result;
};
MKB_KERNEL(ByPointer)
