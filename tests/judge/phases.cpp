#include <cmath>
#include <mkb/kernel.hpp>

static inline void pass(long& sum) { asm volatile("" : "+r"(sum)); }

static long dawdle(long count) {
  volatile long on_the_stack = 0;
  for (long i = 0; i < count; ++i) pass(i), on_the_stack = on_the_stack + i;
  return on_the_stack;
}

struct Phases : mkb::Kernel {
  void run(const mkb::Op& op) override {
    const float* x = op.input(0).data<float>();
    float* y = op.output(0).data<float>();
    const int64_t n = op.input(0).size();
    dawdle(500 * n);
    for (int64_t i = 0; i < 16 * n; ++i) sink = std::tan(x[i % n]);
    for (int64_t i = 0; i < n; ++i) y[i] = x[i] > 0 ? x[i] : 0;
  }

  volatile float sink;
};
MKB_KERNEL(Phases)
