// The scale or bias of a normalisation of rows.
#pragma once

#include "parallel.hpp"
#include "vector.hpp"
#include "walk.hpp"

namespace kernels {

// It may broadcast both within a normalised row and from one row to the next.
class RowParameter {
 public:
  RowParameter() = default;

  RowParameter(const Shape& shape, const Shape& x_shape, size_t axis, int workers) {
    const Shape strides = broadcast_strides(shape, x_shape);
    rows_ = {Shape(x_shape.begin(), x_shape.begin() + axis), {Shape(strides.begin(), strides.begin() + axis)}};
    within_ = {Shape(x_shape.begin() + axis, x_shape.end()), {Shape(strides.begin() + axis, strides.end())}};
    length_ = volume(x_shape, axis);
    varies_ = rows_.axes().size() > 1 || rows_.row().strides[0] != 0;
    dense_ = within_.axes().size() == 1 && within_.row().strides[0] == 1;
    if (!dense_) expanded_ = RealScratch(workers, length_);
  }

  bool varies() const { return varies_; }

  // One value for each element of the row.
  const Real* for_row(const Real* values, int64_t row, int worker) const {
    values += rows_.offsets_at(row)[0];
    if (dense_) return values;
    within_.for_each_row(0, length_, [&](int64_t position, Walk<1>::Offsets at, int64_t count) {
      for (int64_t i = 0; i < count; ++i)
        expanded_[worker][position + i] = values[at[0] + i * within_.row().strides[0]];
    });
    return expanded_[worker];
  }

 private:
  Walk<1> rows_, within_;
  int64_t length_ = 0;
  bool varies_ = false, dense_ = false;
  RealScratch expanded_;
};

}  // namespace kernels
