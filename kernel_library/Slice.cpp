#include "shared/rearrange.hpp"

namespace kernels {

// The output's shape already says where each axis ends.
KERNELS_SETUP inline View sliced(const mkb::Op& op) {
  const Shape &shape = op.input(0).shape(), starts = constant_integers(op, 1);
  const Shape axes = constant_integers(op, 3, first_axes(starts.size()));
  const Shape steps = constant_integers(op, 4, Shape(starts.size(), 1));
  require(axes.size() == starts.size() && steps.size() == starts.size(), "starts, axes and steps need the same length");
  View view{op.output(0).shape(), dense_strides(shape)};
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t axis = resolve_axis(axes[i], shape);
    const int64_t start = starts[i] < 0 ? starts[i] + shape[axis] : starts[i];
    view.first += std::max<int64_t>(std::min(start, shape[axis] - 1), 0) * view.strides[axis];
    view.strides[axis] *= steps[i];
  }
  return view;
}

}  // namespace kernels

MKB_KERNEL(kernels::CopyView<kernels::sliced>)
