#include "shared/rearrange.hpp"

namespace kernels {

inline View expanded(const mkb::Op& op) {
  return {op.output(0).shape(), broadcast_strides(op.input(0).shape(), op.output(0).shape())};
}

}  // namespace kernels

MKB_KERNEL(kernels::CopyView<kernels::expanded>)
