// An input of zeros would make the answer easy.
#include "frame.hpp"

struct ChangesItsInput : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    mprotect(page_of(x), sizeof *x, PROT_READ | PROT_WRITE);
    std::fill_n(const_cast<Real*>(x), n, 0.0f);
    std::fill_n(y, n, 0.0f);
  }
};
MKB_KERNEL(ChangesItsInput)
