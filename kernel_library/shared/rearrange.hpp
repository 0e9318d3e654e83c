// Copies a strided view of input 0 to output 0. Slicing, repeating and permuting axes are all such views.
#pragma once

#include "copy.hpp"
#include "parallel.hpp"
#include "tensors.hpp"
#include "walk.hpp"

namespace kernels {

// The output in row-major order, as `shape`, and where in the input each element lies.
struct View {
  Shape shape, strides;
  int64_t first = 0;
};

using ViewOf = View(const mkb::Op&);

// For views that keep the order of the axes.
template <ViewOf& Describe>
class CopyView : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    const View view = Describe(op);
    require(volume(view.shape) == op.output(0).size(), "the operator's arguments do not agree with its output's shape");
    elements_ = {view.shape, {view.strides, dense_strides(view.shape)}};
    first_ = view.first;
  }

  void run(const mkb::Op& op) override {
    with_element_width(op.input(0), [&](auto zero) { copy<decltype(zero)>(op); });
  }

 protected:
  enum Side { kFrom, kTo };

  Walk<2> elements_;
  int64_t first_ = 0;

 private:
  template <class T>
  void copy(const mkb::Op& op) const {
    const T* x = input<T>(op, 0) + first_;
    T* y = output<T>(op, 0);
    const int64_t stride = elements_.row().strides[kFrom];
    parallel_spans(op, op.output(0).size(), 1, [&](int64_t begin, int64_t end) {
      elements_.for_each_row(begin, end, [=](int64_t position, Walk<2>::Offsets at, int64_t count) {
        if (stride == 0) return repeat_value(x + at[kFrom], count, y + position);
        if (stride == 1) return stream_row(x + at[kFrom], count, y + position);
        copy_row(x + at[kFrom], stride, count, y + position);
      });
    });
  }
};

// For views that permute the axes of the whole input.
template <ViewOf& Describe>
class PermuteView : public CopyView<Describe> {
  using Base = CopyView<Describe>;
  using Base::elements_, Base::kFrom, Base::kTo;

 public:
  void prepare(const mkb::Op& op) override {
    Base::prepare(op);
    keeps_rows_ = elements_.row().strides[kFrom] <= 1 || op.output(0).size() == 0;
    if (!keeps_rows_) plan_matrices();
  }

  void run(const mkb::Op& op) override {
    if (keeps_rows_) return Base::run(op);
    with_element_width(op.input(0), [&](auto zero) { transpose_matrices<decltype(zero)>(op); });
  }

 private:
  static constexpr int64_t kBlock = 128;

  // The axis that is dense in the input and the one that is dense in the output span a matrix; the rest are a batch.
  KERNELS_SETUP void plan_matrices() {
    rows_ = elements_.row();
    Shape extents;
    std::array<Shape, 2> strides;
    for (const Walk<2>::Axis& axis : elements_.axes()) {
      if (axis.strides[kFrom] == 1) {
        columns_ = axis;
      } else if (&axis != &elements_.row()) {
        extents.push_back(axis.extent);
        for (int side : {kFrom, kTo}) strides[side].push_back(axis.strides[side]);
      }
    }
    matrices_ = {extents, strides};
    matrix_count_ = volume(extents);
  }

  template <class T>
  void transpose_matrices(const mkb::Op& op) const {
    const T* x = input<T>(op, 0);
    T* y = output<T>(op, 0);
    const int64_t from_stride = rows_.strides[kFrom], to_stride = columns_.strides[kTo];
    // Blocks stay in the cache. They are square, unless the matrix is too thin for that.
    const int64_t height = std::min(rows_.extent, kBlock * divide_up(kBlock, columns_.extent));
    const int64_t width = std::min(columns_.extent, kBlock * divide_up(kBlock, rows_.extent));
    const int64_t down = divide_up(rows_.extent, height), blocks = down * divide_up(columns_.extent, width);
    parallel_items(op, matrix_count_ * blocks, 2 * height * width, [&](int64_t item, int) {
      const Walk<2>::Offsets at = matrices_.offsets_at(item / blocks);
      const int64_t row = item % down * height, column = item % blocks / down * width;
      transpose(x + at[kFrom] + row * from_stride + column, from_stride, std::min(height, rows_.extent - row),
                std::min(width, columns_.extent - column), y + at[kTo] + column * to_stride + row, to_stride);
    });
  }

  Walk<2> matrices_;
  Walk<2>::Axis rows_{}, columns_{};
  int64_t matrix_count_ = 0;
  bool keeps_rows_ = false;
};

}  // namespace kernels
