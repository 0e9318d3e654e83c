// Copies a tensor between any two sets of strides.
#pragma once

#include "../shared/copy.hpp"
#include "../shared/walk.hpp"
#include "strided.hpp"

namespace kernels::graph {

class StridedCopy {
 public:
  KERNELS_SETUP StridedCopy(const Strided& source, const Strided& target) : width_(bytes_of(source.dtype, 1)) {
    require(source.dtype != DType::Int4, "int4 cannot be rearranged");
    const Shape order = target.order();
    const Strided from = source.transposed(order), to = target.transposed(order);
    walk_ = {from.shape, {from.strides, to.strides}};
    row_ = walk_.row(), count_ = from.size();
    // If each side is dense along another axis, those two span matrices to transpose, and the walk is over the rest.
    Shape extents;
    std::array<Shape, 2> strides;
    for (const Axis& axis : walk_.axes()) {
      if (&axis == &walk_.row()) break;
      if (axis.strides[kFrom] == 1 && !columns_.extent) {
        columns_ = axis;
        continue;
      }
      extents.push_back(axis.extent);
      for (int side : {kFrom, kTo}) strides[side].push_back(axis.strides[side]);
    }
    transposes_ = columns_.extent && row_.strides[kFrom] > 1 && row_.strides[kTo] == 1 && width_ > 1;
    if (transposes_) walk_ = {extents, strides}, count_ = volume(extents);
  }

  void run(const mkb::Op& op, const void* from, void* to) const {
    if (width_ == 1) return copy_rows(op, static_cast<const int8_t*>(from), static_cast<int8_t*>(to));
    if (width_ == sizeof(Real)) return copy(op, static_cast<const Real*>(from), static_cast<Real*>(to));
    copy(op, static_cast<const float*>(from), static_cast<float*>(to));  // Integers travel as floats, unchanged.
  }

 private:
  using Axis = Walk<2>::Axis;
  enum Side { kFrom, kTo };
  static constexpr int64_t kBlock = 64;

  template <class T>
  void copy(const mkb::Op& op, const T* from, T* to) const {
    if (!transposes_) return copy_rows(op, from, to);
    // Blocks stay in the cache. They are square, unless the matrix is too thin for that.
    const int64_t height = std::min(row_.extent, kBlock * divide_up(kBlock, columns_.extent));
    const int64_t width = std::min(columns_.extent, kBlock * divide_up(kBlock, row_.extent));
    const int64_t down = divide_up(row_.extent, height), blocks = down * divide_up(columns_.extent, width);
    const int64_t from_stride = row_.strides[kFrom], to_stride = columns_.strides[kTo];
    parallel_items(op, count_ * blocks, 2 * height * width, [&](int64_t item, int) {
      const Walk<2>::Offsets at = walk_.offsets_at(item / blocks);
      const int64_t row = item % down * height, column = item % blocks / down * width;
      transpose(from + at[kFrom] + row * from_stride + column, from_stride, std::min(height, row_.extent - row),
                std::min(width, columns_.extent - column), to + at[kTo] + column * to_stride + row, to_stride);
    });
  }

  template <class T>
  void copy_rows(const mkb::Op& op, const T* from, T* to) const {
    const int64_t from_stride = row_.strides[kFrom], to_stride = row_.strides[kTo];
    parallel_spans(op, count_, 1, [&](int64_t begin, int64_t end) {
      walk_.for_each_row(begin, end, [=](int64_t, Walk<2>::Offsets at, int64_t count) {
        if constexpr (sizeof(T) > 1) {
          if (to_stride == 1 && from_stride == 0) return repeat_value(from + at[kFrom], count, to + at[kTo]);
          if (to_stride == 1) return copy_row(from + at[kFrom], from_stride, count, to + at[kTo]);
        }
        for (int64_t i = 0; i < count; ++i) to[at[kTo] + i * to_stride] = from[at[kFrom] + i * from_stride];
      });
    });
  }

  int64_t width_, count_ = 0;
  Walk<2> walk_;
  Axis row_{}, columns_{};
  bool transposes_ = false;
};

}  // namespace kernels::graph
