#include "shared/elementwise.hpp"

namespace kernels {

// At inference the four parameters of a channel fold into one gain and one bias.
class BatchNormalization : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    require(!flag(op, "training_mode"), "this kernel is for inference, and training_mode is set");
    const Shape& shape = op.input(0).shape();
    Shape per_channel(std::max<size_t>(shape.size(), 2) - 1, 1);
    channels_ = per_channel[0] = shape.size() > 1 ? shape[1] : 1;
    for (int i = 1; i <= 4; ++i) {
      require(op.input(i).size() == channels_, "scale, B, the mean and the variance need one value for each channel");
      constant_ = constant_ && op.input(i).is_constant();
    }
    broadcast_ = {shape, {shape, per_channel, per_channel}};
    folded_ = Scratch(2, channels_);
    if (constant_) fold_parameters(op);
  }

  void run(const mkb::Op& op) override {
    if (!constant_) fold_parameters(op);
    const auto normalise = [](Floats x, Floats gain, Floats bias) { return mul_add(x, gain, bias); };
    broadcast_.apply(op, 1, normalise, output(op, 0), input(op, 0), folded_[kGain], folded_[kBias]);
  }

 private:
  enum { kGain, kBias };

  KERNELS_SETUP void fold_parameters(const mkb::Op& op) {
    const float *scale = input(op, 1), *shift = input(op, 2), *mean = input(op, 3), *variance = input(op, 4);
    const float epsilon = op.attr<float>("epsilon", 1e-5f);
    for (int64_t c = 0; c < channels_; ++c) {
      folded_[kGain][c] = scale[c] / std::sqrt(variance[c] + epsilon);
      folded_[kBias][c] = shift[c] - mean[c] * folded_[kGain][c];
    }
  }

  Broadcast<3> broadcast_;
  Scratch folded_;
  int64_t channels_ = 0;
  bool constant_ = true;
};

}  // namespace kernels

MKB_KERNEL(kernels::BatchNormalization)
