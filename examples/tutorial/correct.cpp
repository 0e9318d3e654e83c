// Softmax over the last axis. Subtracting each row's maximum keeps exp() from overflowing.
#include <mkb/kernel.hpp>

class SoftmaxKernel : public mkb::Kernel {
 public:
  void run(const mkb::Op& op) override {
    const int64_t width = op.input(0).shape().back();
    const int64_t rows = op.input(0).size() / width;
    for (int64_t row = 0; row < rows; ++row) {
      const float* x = op.input(0).data<float>() + row * width;
      float* y = op.output(0).data<float>() + row * width;

      float top = x[0];
      for (int64_t i = 0; i < width; ++i) top = std::max(top, x[i]);

      float sum = 0;
      for (int64_t i = 0; i < width; ++i) {
        y[i] = std::exp(x[i] - top);
        sum += y[i];
      }
      for (int64_t i = 0; i < width; ++i) y[i] /= sum;
    }
  }
};

MKB_KERNEL(SoftmaxKernel)
