#include "shared/moments.hpp"
#include "shared/parallel.hpp"
#include "shared/tensors.hpp"

namespace kernels {

class InstanceNormalization : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    split_ = split_at(op.input(0).shape(), 1);
    epsilon_ = op.attr<float>("epsilon", 1e-5f);
    require(op.input(1).size() == split_.length && op.input(2).size() == split_.length,
            "scale and B need one value for each channel");
  }

  void run(const mkb::Op& op) override {
    const int64_t channels = split_.length, size = split_.inner;
    if (size == 0) return;
    parallel_items(op, split_.outer * channels, 2 * size, [&](int64_t plane, int) {
      const float* x = input(op, 0) + plane * size;
      float* y = output(op, 0) + plane * size;
      const Moments found = moments(x, size);
      const Floats gain = splat(input(op, 1)[plane % channels] * found.inverse_deviation(epsilon_));
      const Floats bias = splat(input(op, 2)[plane % channels]);
      // Folding the mean into the bias would save a subtraction, and lose digits when the mean is large.
      for_each_vector(size, [=](int64_t i, auto lanes) {
        store(y + i, mul_add(load(x + i, lanes) - found.mean, gain, bias), lanes);
      });
    });
  }

 private:
  AxisSplit split_;
  float epsilon_ = 0;
};

}  // namespace kernels

MKB_KERNEL(kernels::InstanceNormalization)
