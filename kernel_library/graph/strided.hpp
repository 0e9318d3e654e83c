// A tensor as a place in a buffer, with a stride for each axis. Most ways of rearranging a tensor only change these.
#pragma once

#include <optional>

#include "layout_shapes.hpp"

namespace kernels::graph {

struct Buffer {
  char* data = nullptr;
  int64_t bytes = 0;                    // What it needs of the graph's scratch memory. Others own the rest.
  int first_step = -1, last_step = -1;  // While it is in use.
};

// An order lists axes from the outermost in memory to the innermost.
inline Shape row_major(size_t rank) { return first_axes(rank); }

KERNELS_SETUP inline Shape channels_last(size_t rank) {
  Shape order = first_axes(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

KERNELS_SETUP inline Shape strides_in(const Shape& order, const Shape& shape) {
  const Shape dense = dense_strides(permuted(shape, order));
  Shape strides(shape.size());
  for (size_t i = 0; i < order.size(); ++i) strides[order[i]] = dense[i];
  return strides;
}

struct Strided {
  Buffer* buffer = nullptr;
  int64_t offset = 0;  // In elements, like the strides.
  Shape shape, strides;
  DType dtype = kReal;

  int64_t size() const { return volume(shape); }
  int64_t rows() const { return shape.empty() ? 1 : volume(shape, 0, shape.size() - 1); }

  // Whether each element is where it is in `other`, counting from the first.
  KERNELS_SETUP bool lies_like(const Shape& other) const {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] > 1 && strides[axis] != other[axis] && size() > 0) return false;
    }
    return true;
  }

  bool is_dense_in(const Shape& order) const { return lies_like(strides_in(order, shape)); }

  // The order that is closest to how it lies.
  KERNELS_SETUP Shape order() const {
    for (const Shape& usual : {row_major(shape.size()), channels_last(shape.size())}) {
      const Shape extents = permuted(shape, usual), steps = permuted(strides, usual);
      Shape long_axes;
      for (size_t i = 0; i < extents.size(); ++i) {
        if (extents[i] > 1 && steps[i] != 0) long_axes.push_back(-std::abs(steps[i]));
      }
      if (std::is_sorted(long_axes.begin(), long_axes.end())) return usual;
    }
    Shape order = first_axes(shape.size());
    std::sort(order.begin(), order.end(),
              [&](int64_t a, int64_t b) { return std::pair(-strides[a], a) < std::pair(-strides[b], b); });
    return order;
  }

  KERNELS_SETUP Strided transposed(const Shape& order) const {
    return {buffer, offset, permuted(shape, order), permuted(strides, order), dtype};
  }

  KERNELS_SETUP Strided expanded(const Shape& target) const {
    Strided result{buffer, offset, target, with_rank(strides, target.size(), 0), dtype};
    const Shape own = with_rank(shape, target.size());
    for (size_t axis = 0; axis < target.size(); ++axis) {
      if (own[axis] != target[axis]) result.strides[axis] = 0;
    }
    return result;
  }

  KERNELS_SETUP Strided sliced(size_t axis, int64_t start, int64_t count, int64_t step = 1) const {
    Strided result = *this;
    result.offset += start * strides[axis], result.shape[axis] = count, result.strides[axis] *= step;
    return result;
  }

  // The same elements, in row-major order, under another shape. Nothing if no strides can describe that.
  KERNELS_SETUP std::optional<Strided> reshaped(const Shape& target) const {
    Strided result{buffer, offset, target, dense_strides(target), dtype};
    if (size() == 0) return result;
    // `left` elements, `stride` apart, have been taken from the axes from `next` on and not yet given to a new axis.
    int64_t left = 1, stride = 1;
    size_t next = shape.size();
    for (size_t axis = target.size(); axis-- > 0;) {
      while (left % target[axis] != 0) {
        if (shape[--next] == 1) continue;
        if (left == 1) stride = strides[next];
        if (strides[next] != stride * left) return std::nullopt;
        left *= shape[next];
      }
      result.strides[axis] = stride;
      stride *= target[axis], left /= target[axis];
    }
    return result;
  }

  // The distance between rows, if the last axis is dense and the rows are evenly spaced and apart. Otherwise 0.
  KERNELS_SETUP int64_t row_stride() const {
    const int64_t columns = shape.empty() ? 1 : shape.back();
    const std::optional<Strided> matrix = reshaped({rows(), columns});
    if (!buffer || !matrix || (columns > 1 && matrix->strides[1] != 1)) return 0;
    return rows() <= 1 ? std::max<int64_t>(columns, 1) : matrix->strides[0] >= columns ? matrix->strides[0] : 0;
  }

  // The same for the pixels of an image, whose channels are its second axis.
  int64_t pixel_stride() const { return transposed(channels_last(shape.size())).row_stride(); }
};

// Where a tensor starts. It can be followed only while the graph runs.
struct Address {
  const Buffer* buffer = nullptr;
  int64_t bytes = 0;

  template <class T = mkb::Real>
  T* get() const {
    return buffer ? reinterpret_cast<T*>(buffer->data + bytes) : nullptr;
  }
};

}  // namespace kernels::graph
