#include "shared/pooling.hpp"

namespace kernels {

class AveragePool : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const Window window = read_pooling_window(op);
    const bool counts_padding = flag(op, "count_include_pad");
    pooling_ = std::make_unique<Pooling<Mean>>(op, window);
    const int64_t positions = volume(window, &WindowAxis::positions);
    shares_ = Scratch(1, positions + kLanes);
    for (int64_t position = 0; position < positions; ++position) {
      int64_t count = 1, rest = position;
      for (size_t i = window.size(); i-- > 0; rest /= window[i].positions) {
        count *= count_taps(window[i], rest % window[i].positions, counts_padding);
      }
      shares_[0][position] = count > 0 ? 1.f / count : 0;
    }
  }

  void run(const mkb::Op& op) override { pooling_->run(op, {shares_[0]}); }

 private:
  struct Mean {
    static constexpr float kNeutral = 0;
    static Floats combine(Floats a, Floats b) { return a + b; }
    Floats finish(Floats total, int64_t position) const { return total * load(shares + position); }

    const float* shares;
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
  Scratch shares_;  // For each position, one over the number of elements in its window.
};

}  // namespace kernels

MKB_KERNEL(kernels::AveragePool)
