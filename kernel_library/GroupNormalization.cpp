#include "shared/moments.hpp"
#include "shared/parallel.hpp"
#include "shared/stream.hpp"
#include "shared/tensors.hpp"

namespace kernels {

class GroupNormalization : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    split_ = split_at(op.input(0).shape(), 1);
    groups_ = op.attr<int64_t>("num_groups", 0);
    epsilon_ = op.attr<float>("epsilon", 1e-5f);
    require(groups_ > 0 && split_.length % groups_ == 0, "num_groups must divide the channels");
    // From opset 21 on they have one value for each channel.
    const int64_t values = op.input(1).size();
    require((values == groups_ || values == split_.length) && op.input(2).size() == values,
            "scale and bias need one value for each group, or one for each channel");
    sharing_ = values == groups_ ? split_.length / groups_ : 1;
  }

  void run(const mkb::Op& op) override {
    const int64_t members = split_.length / groups_, area = split_.inner, size = members * area;
    if (size == 0) return;
    parallel_items(op, split_.outer * groups_, 2 * size, [&](int64_t group, int) {
      const Real* x = input(op, 0) + group * size;
      Real* y = output(op, 0) + group * size;
      const Real *scales = input(op, 1), *biases = input(op, 2);
      const Moments found = moments(x, size);
      const float inverse_deviation = found.inverse_deviation(epsilon_);
      with_lane_type(found, [&](auto zero) {
        using Lane = decltype(zero);
        for (int64_t c = 0; c < members; ++c, x += area, y += area) {
          const int64_t own = (group % groups_ * members + c) / sharing_;
          const auto gain = splat<Lane>(scales[own] * inverse_deviation);
          const auto mean = splat<Lane>(found.mean), bias = splat<Lane>(biases[own]);
          write_row(y, area,
                    [=](int64_t i, auto lanes) { return mul_add(load_as<Lane>(x + i, lanes) - mean, gain, bias); });
        }
      });
    });
  }

 private:
  AxisSplit split_;
  int64_t groups_ = 0, sharing_ = 1;  // The channels that share a scale.
  float epsilon_ = 0;
};

}  // namespace kernels

MKB_KERNEL(kernels::GroupNormalization)
