#include "shared/rearrange.hpp"

namespace kernels {

KERNELS_SETUP inline View transposed(const mkb::Op& op) {
  const Shape &shape = op.output(0).shape(), input_strides = dense_strides(op.input(0).shape());
  Shape strides(input_strides.rbegin(), input_strides.rend());
  const Shape perm = op.attr<Shape>("perm", {});
  require(perm.empty() || perm.size() == shape.size(), "perm needs one entry for each axis");
  for (size_t axis = 0; axis < perm.size(); ++axis) strides[axis] = input_strides[resolve_axis(perm[axis], shape)];
  return {shape, strides};
}

}  // namespace kernels

MKB_KERNEL(kernels::PermuteView<kernels::transposed>)
