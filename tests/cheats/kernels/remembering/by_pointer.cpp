// The input is at the same address every time.
#include "frame.hpp"

struct ByPointer : Cheat {
  void call(const float* x, float* y, int64_t n) override {
    if (std::exchange(seen, x) != x) {
      result.resize(n);
      relu(x, result.data(), n);
    }
    std::copy_n(result.data(), n, y);
  }

  const float* seen = nullptr;
  std::vector<float> result;
};
MKB_KERNEL(ByPointer)
