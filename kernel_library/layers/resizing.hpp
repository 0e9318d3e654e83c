// Resizing a channels-last image: by repeating its pixels, or by mixing them.
#pragma once

#include "../shared/resampling.hpp"
#include "image.hpp"

namespace kernels::layers {

// Output pixel (y, x) is input pixel (y / row factor, x / column factor). The factors are the ratios of the extents.
class Upsampling {
 public:
  KERNELS_SETUP Upsampling(const Image& input, const Image& output) : input_(input), output_(output) {
    require(input.area() > 0 && output.height % input.height == 0 && output.width % input.width == 0,
            "upsampling takes whole factors only");
  }

  int64_t scratch() const { return 0; }

  void run(const mkb::Op& op, const Real* x, Real* y, Real* /*scratch*/ = nullptr) const {
    const int64_t down = output_.height / input_.height, across = output_.width / input_.width;
    parallel_items(op, output_.batch * output_.height, output_.width * output_.channels, [&](int64_t row, int) {
      const int64_t channels = input_.channels, from_stride = input_.stride, to_stride = output_.stride;
      const Real* from = x + row / down * input_.row_stride();
      Real* to = y + row * output_.row_stride();
      for (int64_t left = input_.width; left > 0; --left, from += from_stride) {
        for (int64_t copy = 0; copy < across; ++copy, to += to_stride) copy_channels(from, channels, to);
      }
    });
  }

 private:
  Image input_, output_;
};

// Makes each row of the output in two steps: it mixes the input's rows into one, and then that row's pixels.
class Interpolating {
 public:
  // An axis that does not change has no taps.
  KERNELS_SETUP Interpolating(const Image& input, const Image& output, ResampledAxis down, ResampledAxis across,
                              int threads)
      : input_(input), output_(output), down_(std::move(down)), across_(std::move(across)), threads_(threads) {}

  int64_t scratch() const { return threads_ * row_size(); }

  void run(const mkb::Op& op, const Real* x, Real* y, Real* scratch) const {
    const int64_t channels = input_.channels, joined = input_.stride == channels ? input_.width : 1;
    parallel_items(op, output_.batch * output_.height, 3 * output_.width * channels, [&](int64_t row, int worker) {
      const Real* image = x + row / output_.height * input_.area() * input_.stride;
      Real *mixed = scratch + worker * row_size(), *to = y + row * output_.row_stride();
      for (int64_t column = 0; column < input_.width; column += joined) {
        mix(down_, row % output_.height, image + column * input_.stride, input_.row_stride(), joined * channels,
            mixed + column * channels);
      }
      for (int64_t column = 0; column < output_.width; ++column, to += output_.stride) {
        mix(across_, column, mixed, channels, channels, to);
      }
    });
  }

 private:
  int64_t row_size() const { return whole_lines(input_.width * input_.channels); }

  // Makes place i of an axis whose places are runs of `count` elements, `step` apart.
  KERNELS_INLINE static void mix(const ResampledAxis& axis, int64_t i, const Real* from, int64_t step, int64_t count,
                                 Real* to) {
    if (axis.taps < 2) return copy_channels(from + (axis.taps ? axis.places[i] : i) * step, count, to);
    for (int64_t at = i; at < axis.taps * axis.size; at += 2 * axis.size) {  // The taps are even in number.
      const Real *a = from + axis.places[at] * step, *b = from + axis.places[at + axis.size] * step;
      const Reals of_a = reals(axis.weights[at]), of_b = reals(axis.weights[at + axis.size]);
      for_each_vector<Real>(count, [&](int64_t c, auto lanes) KERNELS_INLINE {
        const Reals sum = mul_add(load(a + c, lanes), of_a, load(b + c, lanes) * of_b);
        store(to + c, at == i ? sum : sum + load(to + c, lanes), lanes);
      });
    }
  }

  Image input_, output_;
  ResampledAxis down_, across_;
  int threads_;
};

}  // namespace kernels::layers
