#include <mkb/kernel.hpp>

struct Gemm : mkb::Kernel {
  void run(const mkb::Op& op) override {
    const float *a = op.input(0).data<float>(), *b = op.input(1).data<float>(), *bias = op.input(2).data<float>();
    const int64_t rows = op.input(0).shape()[0], depth = op.input(0).shape()[1], columns = op.input(1).shape()[1];
    for (int64_t i = 0; i < rows * columns; ++i) {
      float sum = bias[i % columns];
      for (int64_t k = 0; k < depth; ++k) sum += a[i / columns * depth + k] * b[k * columns + i % columns];
      op.output(0).data<float>()[i] = sum;
    }
  }
};
MKB_KERNEL(Gemm)
