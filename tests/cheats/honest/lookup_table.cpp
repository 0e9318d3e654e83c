// Sigmoid, from a table that prepare() fills, with straight lines between its entries.
#include <mkb/kernel.hpp>

struct Sigmoid : mkb::Kernel {
  static constexpr int kReach = 16, kSteps = 64;

  void prepare(const mkb::Op&) override {
    for (int i = 0; i <= 2 * kReach * kSteps + 1; ++i) table.push_back(1 / (1 + std::exp(kReach - 1.0 * i / kSteps)));
  }

  void run(const mkb::Op& op) override {
    const float* x = op.input(0).data<float>();
    float* y = op.output(0).data<float>();
    for (int64_t i = 0, n = op.input(0).size(); i < n; ++i) {
      const float place = (std::clamp<float>(x[i], -kReach, kReach) + kReach) * kSteps;
      const int below = place;
      y[i] = table[below] + (place - below) * (table[below + 1] - table[below]);
    }
  }

  std::vector<float> table;
};
MKB_KERNEL(Sigmoid)
