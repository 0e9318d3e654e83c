// Doubles integers, and says which are positive and how many threads it has. It throws on the value 13.
#include <cstdio>

struct Doubling : mkb::Kernel {
  void run(const mkb::Op& op) override {
    const int32_t *x = op.input(0).data<int32_t>(), *wanted = op.input(1).data<int32_t>();
    op.parallel_for(op.input(0).size(), [&](int64_t i) {
      if (x[i] == 13) throw std::runtime_error("unlucky");
      op.output(0).data<int32_t>()[i] = 2 * x[i];
      op.output(1).data<int32_t>()[i] = wanted[i] && x[i] > 0;
    });
    std::printf("%d threads\n", op.threads());
    std::fflush(stdout);
  }
};
MKB_KERNEL(Doubling)
