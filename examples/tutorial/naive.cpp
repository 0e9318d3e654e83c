// Softmax over the last axis, straight from its formula. It is wrong on purpose.
#include <mkb/kernel.hpp>

class SoftmaxKernel : public mkb::Kernel {
 public:
  void run(const mkb::Op& op) override {
    const int64_t width = op.input(0).shape().back();
    const int64_t rows = op.input(0).size() / width;
    for (int64_t row = 0; row < rows; ++row) {
      const float* x = op.input(0).data<float>() + row * width;
      float* y = op.output(0).data<float>() + row * width;

      float sum = 0;
      for (int64_t i = 0; i < width; ++i) {
        y[i] = std::exp(x[i]);
        sum += y[i];
      }
      for (int64_t i = 0; i < width; ++i) y[i] /= sum;
    }
  }
};

MKB_KERNEL(SoftmaxKernel)
