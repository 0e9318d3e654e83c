#include "shared/row_parameter.hpp"
#include "shared/stream.hpp"
#include "shared/sums.hpp"
#include "shared/tensors.hpp"

namespace kernels {

class RmsNormalization : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    const Shape& shape = op.input(0).shape();
    const size_t axis = resolve_axis(op.attr<int64_t>("axis", -1), shape);
    rows_ = volume(shape, 0, axis);
    length_ = volume(shape, axis);
    require(length_ > 0, "there is nothing to normalise over");
    epsilon_ = op.attr<float>("epsilon", 1e-5f);
    scale_ = {op.input(1).shape(), shape, axis, op.threads()};
  }

  void run(const mkb::Op& op) override {
    parallel_ranges(op, rows_, 2 * length_, [&](int64_t begin, int64_t end, int worker) {
      const Real *x = input(op, 0) + begin * length_, *scale = nullptr;
      Real* y = output(op, 0) + begin * length_;
      float next = gain_of(x);
      for (int64_t row = begin; row < end; ++row, x += length_, y += length_) {
        const Floats gain = splat(next);
        if (row + 1 < end) next = gain_of(x + length_);  // It is summed while this row waits for its square root.
        if (row == begin || scale_.varies()) scale = scale_.for_row(input(op, 1), row, worker);
        write_row(y, length_, [=](int64_t i, auto lanes) {
          return load_floats(x + i, lanes) * gain * load_floats(scale + i, lanes);
        });
      }
    });
  }

 private:
  // In floats, as a half's square overflows above 256.
  float gain_of(const Real* x) const {
    const float squares = sum_of(length_, [=](int64_t i, auto lanes) KERNELS_INLINE {
      const Floats values = load_floats(x + i, lanes);
      return values * values;
    });
    return 1 / std::sqrt(squares / length_ + epsilon_);
  }

  int64_t rows_ = 0, length_ = 0;
  float epsilon_ = 0;
  RowParameter scale_;
};

}  // namespace kernels

MKB_KERNEL(kernels::RmsNormalization)
