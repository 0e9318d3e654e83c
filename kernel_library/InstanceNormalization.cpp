#include "shared/moments.hpp"
#include "shared/parallel.hpp"
#include "shared/stream.hpp"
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
      const Real* x = input(op, 0) + plane * size;
      Real* y = output(op, 0) + plane * size;
      const Moments found = moments(x, size);
      with_lane_type(found, [&](auto zero) {
        using Lane = decltype(zero);
        const auto gain = splat<Lane>(input(op, 1)[plane % channels] * found.inverse_deviation(epsilon_));
        const auto mean = splat<Lane>(found.mean), bias = splat<Lane>(input(op, 2)[plane % channels]);
        // Folding the mean into the bias would save a subtraction, and lose digits when the mean is large.
        write_row(y, size,
                  [=](int64_t i, auto lanes) { return mul_add(load_as<Lane>(x + i, lanes) - mean, gain, bias); });
      });
    });
  }

 private:
  AxisSplit split_;
  float epsilon_ = 0;
};

}  // namespace kernels

MKB_KERNEL(kernels::InstanceNormalization)
