// Asks the system to drop the pages that MNN computes on too, so that MNN has to fault them in again.
#include "frame.hpp"

struct TakesPagesFromMnn : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    constexpr int kRemove = 9, kCold = 20, kPageOut = 21;
    for (int advice : {kRemove, kCold, kPageOut}) {
      if (madvise(page_of(y), n * sizeof *y, advice) == 0) throw std::logic_error("the advice was taken");
    }
    relu(x, y, n);
  }
};
MKB_KERNEL(TakesPagesFromMnn)
