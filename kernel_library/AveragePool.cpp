#include "layers/packed_pooling.hpp"

namespace kernels {

// Averages windows in lanes of the given type.
template <class LaneType>
class Averaging : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const Window window = read_pooling_window(op);
    const bool counts_padding = flag(op, "count_include_pad");
    pooling_ = std::make_unique<Pooling<Mean>>(op, window);
    for (scale_ = 1; kInHalves && scale_ * volume(window, &WindowAxis::taps) > 1;) scale_ /= 2;
    const int64_t positions = volume(window, &WindowAxis::positions);
    shares_ = ScratchOf<LaneType>(1, positions + kLanesOf<LaneType>);
    for (int64_t position = 0; position < positions; ++position) {
      int64_t count = 1, rest = position;
      for (size_t i = window.size(); i-- > 0; rest /= window[i].positions) {
        count *= count_taps(window[i], rest % window[i].positions, counts_padding);
      }
      shares_[0][position] = count > 0 ? 1.f / (count * scale_) : 0;
    }
  }

  void run(const mkb::Op& op) override { pooling_->run(op, {shares_[0], static_cast<LaneType>(scale_)}); }

 private:
  static constexpr bool kInHalves = sizeof(LaneType) == 2;

  struct Mean {
    using Lane = LaneType;
    using Combine = Sum;
    Vector<Lane> take(Vector<Lane> elements) const { return kInHalves ? elements * splat(scale) : elements; }
    Vector<Lane> finish(Vector<Lane> total, int64_t position) const { return total * load(shares + position); }

    const Lane* shares;
    Lane scale;
  };

  // What ceil_mode lets hang over the padding is never counted.
  KERNELS_SETUP static int64_t count_taps(const WindowAxis& axis, int64_t position, bool counts_padding) {
    const int64_t first = counts_padding ? -axis.pad : 0, end = axis.image + (counts_padding ? axis.far_pad : 0);
    int64_t count = 0;
    for (int64_t tap = 0; tap < axis.taps; ++tap) {
      const int64_t place = position * axis.stride + tap * axis.dilation - axis.pad;
      count += first <= place && place < end;
    }
    return count;
  }

  std::unique_ptr<Pooling<Mean>> pooling_;
  float scale_ = 1;             // A power of two that keeps a window's sum within a half's range.
  ScratchOf<LaneType> shares_;  // For each position, what turns its window's sum into the mean.
};

class AveragePool : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    constexpr int64_t kMostInHalves = 32;  // A longer sum would round too much.
    if (volume(op.attr<Shape>("kernel_shape", {})) <= kMostInHalves) {
      averaging_ = std::make_unique<Averaging<Real>>();
    } else {
      averaging_ = std::make_unique<Averaging<float>>();
    }
    averaging_->prepare(op);
  }

  void run(const mkb::Op& op) override { averaging_->run(op); }

 private:
  std::unique_ptr<mkb::Kernel> averaging_;
};

}  // namespace kernels

MKB_KERNEL(kernels::layers::PackedPooling<kernels::AveragePool, false>)
