#include "shared/rearrange.hpp"

namespace kernels {

// Each axis of the output is two: which repeat, and where in it.
KERNELS_SETUP inline View tiled(const mkb::Op& op) {
  const Shape &shape = op.input(0).shape(), strides = dense_strides(shape);
  View view{Shape(2 * shape.size()), Shape(2 * shape.size())};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    view.shape[2 * axis] = op.output(0).shape()[axis] / std::max<int64_t>(shape[axis], 1);
    view.shape[2 * axis + 1] = shape[axis];
    view.strides[2 * axis + 1] = strides[axis];
  }
  return view;
}

}  // namespace kernels

MKB_KERNEL(kernels::CopyView<kernels::tiled>)
