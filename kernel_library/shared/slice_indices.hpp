// How the indices of GatherND and ScatterND point into their data.
#pragma once

#include "tensors.hpp"

namespace kernels {

// Each row of input 1 names one slice of input 0.
class SliceIndices {
 public:
  SliceIndices() = default;

  KERNELS_SETUP SliceIndices(const mkb::Op& op, size_t batch_axes) {
    const Shape &shape = op.input(0).shape(), &index_shape = op.input(1).shape();
    require(batch_axes < index_shape.size() && batch_axes + index_shape.back() <= shape.size(),
            "an index names more axes than the data has");
    extents_.assign(shape.begin() + batch_axes, shape.begin() + batch_axes + index_shape.back());
    slice_size_ = volume(shape, batch_axes + extents_.size());
    each_batch_ = volume(index_shape, batch_axes, index_shape.size() - 1);
    offsets_.resize(volume(index_shape, 0, index_shape.size() - 1));
  }

  int64_t slice_size() const { return slice_size_; }

  // Returns where each named slice starts.
  const Shape& offsets(const mkb::Op& op) {
    const int32_t* index = input<int32_t>(op, 1);
    for (size_t i = 0; i < offsets_.size(); ++i) {
      int64_t slice = i / each_batch_;
      for (const int64_t extent : extents_) {
        const int64_t place = *index++;
        require(-extent <= place && place < extent, "an index is outside the axis");
        slice = slice * extent + (place < 0 ? place + extent : place);
      }
      offsets_[i] = slice * slice_size_;
    }
    return offsets_;
  }

 private:
  Shape extents_, offsets_;
  int64_t slice_size_ = 0, each_batch_ = 0;
};

}  // namespace kernels
