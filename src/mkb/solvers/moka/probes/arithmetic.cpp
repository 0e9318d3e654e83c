// Copies its input, and for each element of it does a fixed number of multiply-adds that wait for nothing.
#include <mkb/kernel.hpp>

#include "vector.hpp"

constexpr int64_t kFlopsPerElement = 3 << 14;
#if defined(__aarch64__)
constexpr int kChains = 24;  // Enough for four pipes with a latency of four.
#else
constexpr int kChains = 12;
#endif

struct Arithmetic : mkb::Kernel {
  void run(const mkb::Op& op) override {
    const int64_t size = op.input(0).size();
    std::copy_n(op.input(0).data<mkb::Real>(), size, op.output(0).data<mkb::Real>());
    const int64_t rounds = size / op.threads() * kFlopsPerElement / (2 * kLanes * kChains);
    op.parallel_for(op.threads(), [rounds](int64_t) {
      Vector sums[kChains] = {}, factor = {};
      keep(factor);
      for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 24
        for (int chain = 0; chain < kChains; ++chain) {
#ifdef MKB_FP16
          sums[chain] = vfmaq_f16(sums[chain], sums[chain], factor);
#else
          sums[chain] += sums[chain] * factor;
#endif
          keep(sums[chain]);
        }
      }
    });
  }
};
MKB_KERNEL(Arithmetic)
