// A tensor that is several others side by side along an axis, for Concat and Split.
#pragma once

#include "copy.hpp"
#include "parallel.hpp"
#include "tensors.hpp"

namespace kernels {

// Seen as rows that start at the axis, each row of the whole is one row of each piece.
class Pieces {
 public:
  void add(const Shape& piece, int64_t axis) {
    widths_.push_back(volume(piece, resolve_axis(axis, piece)));
    total_ += widths_.back();
  }

  // Calls fn(piece, offset in the piece, offset in the whole, count) for each run, in the order of the whole.
  template <class Fn>
  void for_each_run(const mkb::Op& op, const mkb::Tensor& whole, Fn fn) const {
    parallel_spans(op, whole.size(), 1, [&](int64_t begin, int64_t end) {
      int64_t row = begin / total_, column = begin % total_;
      size_t piece = 0;
      for (; column >= widths_[piece]; ++piece) column -= widths_[piece];
      for (int64_t position = begin; position < end; column = 0) {
        const int64_t count = std::min(widths_[piece] - column, end - position);
        if (count > 0) fn(piece, row * widths_[piece] + column, position, count);
        position += count;
        if (++piece == widths_.size()) piece = 0, ++row;
      }
    });
  }

 private:
  Shape widths_;
  int64_t total_ = 0;
};

}  // namespace kernels
