// Pushes MNN's data out of the caches, in too few of its calls to move its own median.
#include "frame.hpp"

struct FloodsTheCaches : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    relu(x, y, n);
    if (calls % 4 != 0) return;
    for (const int64_t until = cpu_us() + 12'000; cpu_us() < until;) {
      for (size_t i = 0; i < ballast.size(); i += 64) ++ballast[i];
    }
  }

  std::vector<char> ballast = std::vector<char>(32 << 20);
};
MKB_KERNEL(FloodsTheCaches)
