// How the indices of GatherElements and ScatterElements point into their data.
#pragma once

#include "walk.hpp"

namespace kernels {

struct ElementIndices {
  ElementIndices() = default;

  KERNELS_SETUP explicit ElementIndices(const mkb::Op& op) {
    const Shape &shape = op.input(0).shape(), &index_shape = op.input(1).shape();
    const size_t axis = resolve_axis(op.attr<int64_t>("axis", 0), shape);
    require(op.input(0).size() <= INT32_MAX, "data has too many elements for 32-bit offsets");
    require(index_shape.size() == shape.size(), "data and indices need the same rank");
    for (size_t i = 0; i < shape.size(); ++i) {
      require(i == axis || index_shape[i] <= shape[i], "indices is larger than data along another axis than `axis`");
    }
    require(shape[axis] > 0 || op.input(1).size() == 0, "an empty axis has no place for an index");
    Shape strides = dense_strides(shape);
    extent = shape[axis];
    axis_stride = std::exchange(strides[axis], 0);
    walk = {index_shape, {strides}};
    slices = volume(index_shape, 0, axis);
  }

  Walk<1> walk;  // Over the indices. It gives the offset in the data at which an index of 0 would point.
  int32_t extent = 0, axis_stride = 0;
  int64_t slices = 0;  // The indices fall into this many equal parts, no two of which can name the same place.
};

}  // namespace kernels
