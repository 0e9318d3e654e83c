// Nearest-neighbour upsampling of a channels-last image, by whole factors.
#pragma once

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

}  // namespace kernels::layers
