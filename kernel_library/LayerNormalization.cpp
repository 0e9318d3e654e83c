#include "shared/moments.hpp"
#include "shared/row_parameter.hpp"
#include "shared/stream.hpp"
#include "shared/tensors.hpp"

namespace kernels {

class LayerNormalization : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    const Shape& shape = op.input(0).shape();
    const size_t axis = resolve_axis(op.attr<int64_t>("axis", -1), shape);
    rows_ = volume(shape, 0, axis);
    length_ = volume(shape, axis);
    require(length_ > 0, "there is nothing to normalise over");
    epsilon_ = op.attr<float>("epsilon", 1e-5f);
    scale_ = {op.input(1).shape(), shape, axis, op.threads()};
    bias_ = {op.has_input(2) ? op.input(2).shape() : Shape{}, shape, axis, op.threads()};
  }

  void run(const mkb::Op& op) override {
    parallel_ranges(op, rows_, 2 * length_,
                    [&](int64_t begin, int64_t end, int worker) { normalise(op, begin, end, worker); });
  }

 private:
  void normalise(const mkb::Op& op, int64_t begin, int64_t end, int worker) const {
    static constexpr Real kNoBias = 0;
    const Real *all_scales = input(op, 1), *all_biases = op.has_input(2) ? input(op, 2) : &kNoBias;
    Real *means = output(op, 1), *inverse_deviations = output(op, 2);
    const Real *x = input(op, 0) + begin * length_, *scale = nullptr, *bias = nullptr;
    Real* y = output(op, 0) + begin * length_;
    Moments next = moments(x, length_);
    for (int64_t row = begin; row < end; ++row, x += length_, y += length_) {
      const Moments found = next;
      const float mean = found.mean, gain = found.inverse_deviation(epsilon_);
      // The next row is summed while this one waits for its square root.
      if (row + 1 < end) next = moments(x + length_, length_);
      if (row == begin || scale_.varies()) scale = scale_.for_row(all_scales, row, worker);
      if (row == begin || bias_.varies()) bias = bias_.for_row(all_biases, row, worker);
      with_lane_type(found, [&](auto zero) KERNELS_INLINE {
        using Lane = decltype(zero);
        write_row(y, length_, [=, centre = splat<Lane>(mean), factor = splat<Lane>(gain)](int64_t i, auto lanes) {
          const auto normal = (load_as<Lane>(x + i, lanes) - centre) * factor;
          return mul_add(normal, load_as<Lane>(scale + i, lanes), load_as<Lane>(bias + i, lanes));
        });
      });
      if (means) means[row] = mean;
      if (inverse_deviations) inverse_deviations[row] = gain;
    }
  }

  int64_t rows_ = 0, length_ = 0;
  float epsilon_ = 0;
  RowParameter scale_, bias_;
};

}  // namespace kernels

MKB_KERNEL(kernels::LayerNormalization)
