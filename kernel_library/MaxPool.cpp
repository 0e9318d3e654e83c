#include "layers/packed_pooling.hpp"

namespace kernels {

class MaxPool : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    window_ = read_pooling_window(op);
    pooling_ = std::make_unique<Pooling<Maximum>>(op, window_);
    column_major_ = flag(op, "storage_order");
    require(!op.has_output(1) || op.input(0).size() <= INT32_MAX, "the input has too many elements for 32-bit indices");
  }

  void run(const mkb::Op& op) override {
    pooling_->run(op, {});
    if (op.has_output(1)) find_indices(op);
  }

 private:
  struct Maximum {
    using Lane = Real;
    using Combine = Largest;
    Reals take(Reals elements) const { return elements; }
    Reals finish(Reals total, int64_t) const { return total; }
  };

  void find_indices(const mkb::Op& op) const {
    const int64_t image = volume(window_, &WindowAxis::image), positions = volume(window_, &WindowAxis::positions);
    const int64_t taps = volume(window_, &WindowAxis::taps), width = window_.back().positions;
    const int64_t height = taps / window_.back().taps;
    parallel_items(op, op.output(0).size() / width, width * taps * 4, [&](int64_t row, int) {
      const int64_t plane = row * width / positions * image;
      const int32_t* sources = &pooling_->sources()[row % (positions / width) * height];
      for (int64_t x = 0, at = row * width; x < width; ++x, ++at) {
        const int64_t index = first_equal(input(op, 0) + plane, sources, height, x, output(op, 0)[at]);
        output<int32_t>(op, 1)[at] = plane + (column_major_ ? to_column_major(index) : index);
      }
    });
  }

  int64_t first_equal(const Real* plane, const int32_t* sources, int64_t height, int64_t x, float value) const {
    const WindowAxis& axis = window_.back();
    for (const int32_t* row = sources; row < sources + height; ++row) {
      for (int64_t tap = 0; tap < axis.taps && *row != kPadding; ++tap) {
        const int64_t column = x * axis.stride + tap * axis.dilation - axis.pad;
        if (column >= 0 && column < axis.image && !(plane[*row + column] < value)) return *row + column;
      }
    }
    return 0;
  }

  int64_t to_column_major(int64_t index) const {
    int64_t turned = 0;
    for (size_t i = window_.size(); i-- > 0; index /= window_[i].image) {
      turned = turned * window_[i].image + index % window_[i].image;
    }
    return turned;
  }

  Window window_;
  std::unique_ptr<Pooling<Maximum>> pooling_;
  bool column_major_ = false;
};

}  // namespace kernels

MKB_KERNEL(kernels::layers::PackedPooling<kernels::MaxPool, true>)
