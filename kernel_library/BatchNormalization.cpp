#include "shared/elementwise.hpp"

namespace kernels {

// At inference the four parameters of a channel fold into one gain and one bias. In halves a large mean would cost that
// bias all its digits, so there the mean is subtracted first.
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
    std::array<Shape, kOperands> operands;
    operands.fill(per_channel);
    operands[0] = shape;
    broadcast_ = {shape, operands};
    folded_ = RealScratch(2, channels_);
    if (constant_) fold_parameters(op);
  }

  void run(const mkb::Op& op) override {
    if (!constant_) fold_parameters(op);
#ifdef MKB_FP16
    const auto normalise = [](Reals x, Reals mean, Reals gain, Reals bias) { return mul_add(x - mean, gain, bias); };
    broadcast_.apply(op, 1, normalise, output(op, 0), input(op, 0), input(op, 3), folded_[kGain], input(op, 2));
#else
    const auto normalise = [](Reals x, Reals gain, Reals bias) { return mul_add(x, gain, bias); };
    broadcast_.apply(op, 1, normalise, output(op, 0), input(op, 0), folded_[kGain], folded_[kBias]);
#endif
  }

 private:
  enum { kGain, kBias };
  static constexpr int kOperands = kHalfPrecision ? 4 : 3;

  KERNELS_SETUP void fold_parameters(const mkb::Op& op) {
    const Real *scale = input(op, 1), *shift = input(op, 2), *mean = input(op, 3), *variance = input(op, 4);
    const float epsilon = op.attr<float>("epsilon", 1e-5f);
    for (int64_t c = 0; c < channels_; ++c) {
      folded_[kGain][c] = scale[c] / std::sqrt(variance[c] + epsilon);
      folded_[kBias][c] = shift[c] - mean[c] * folded_[kGain][c];
    }
  }

  Broadcast<kOperands> broadcast_;
  RealScratch folded_;
  int64_t channels_ = 0;
  bool constant_ = true;
};

}  // namespace kernels

MKB_KERNEL(kernels::BatchNormalization)
