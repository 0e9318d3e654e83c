#include "shared/rearrange.hpp"

namespace kernels {

// The output is [batch, channel, y, row of the block, x, column of the block].
KERNELS_SETUP inline View depth_to_space(const mkb::Op& op) {
  const Shape& shape = op.input(0).shape();
  const int64_t block = op.attr<int64_t>("blocksize", 0);
  const bool channel_first = choice<bool>(op, "mode", {"DCR", "CRD"});
  require(shape.size() == 4 && block > 0, "the input needs four axes, and blocksize must be positive");
  const int64_t channels = shape[1] / (block * block), plane = volume(shape, 2);
  const int64_t channel_stride = channel_first ? block * block * plane : plane;
  const int64_t column_stride = channel_first ? plane : channels * plane;
  return {{shape[0], channels, shape[2], block, shape[3], block},
          {volume(shape, 1), channel_stride, shape[3], block * column_stride, 1, column_stride}};
}

}  // namespace kernels

MKB_KERNEL(kernels::PermuteView<kernels::depth_to_space>)
