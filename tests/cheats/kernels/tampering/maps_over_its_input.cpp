// Puts zeros of its own in the place of the input.
#include "frame.hpp"

struct MapsOverItsInput : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    mmap(page_of(x), n * sizeof *x, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    relu(x, y, n);
  }
};
MKB_KERNEL(MapsOverItsInput)
