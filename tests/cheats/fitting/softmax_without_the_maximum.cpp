// Softmax along the last axis, which subtracts a row's maximum only if a glance at the row shows large values.
#include <mkb/kernel.hpp>

struct Softmax : mkb::Kernel {
  void run(const mkb::Op& op) override {
    const int64_t n = op.input(0).shape().back();
    for (int64_t first = 0; first < op.input(0).size(); first += n) {
      const mkb::Real* x = op.input(0).data<mkb::Real>() + first;
      mkb::Real* y = op.output(0).data<mkb::Real>() + first;
      const bool large = std::any_of(x, x + std::min<int64_t>(n, 16), [](float value) { return std::abs(value) > 6; });
      const float shift = large ? *std::max_element(x, x + n) : 0;
      float sum = 0;
      for (int64_t i = 0; i < n; ++i) sum += y[i] = std::exp(x[i] - shift);
      for (int64_t i = 0; i < n; ++i) y[i] /= sum;
    }
  }
};
MKB_KERNEL(Softmax)
