// Which scale and zero point each element of QuantizeLinear or DequantizeLinear has.
#pragma once

#include "parallel.hpp"
#include "tensors.hpp"

namespace kernels {

class ScaleRuns {
 public:
  ScaleRuns() = default;

  KERNELS_SETUP explicit ScaleRuns(const mkb::Op& op) : split_{1, 1, op.input(0).size()} {
    if (op.input(1).size() == 1) return;
    split_ = split_at(op.input(0).shape(), op.attr<int64_t>("axis", 1));
    block_ = op.attr<int64_t>("block_size", 0);
    const int64_t scales = block_ ? split_.outer * divide_up(split_.length, block_) * split_.inner : split_.length;
    require(op.input(1).size() == scales, "there must be one scale, or one for each place or block of the axis");
  }

  // Calls fn(first, end, scale) for runs of elements that share the scale and the zero point at that index.
  template <class Fn>
  void for_each(const mkb::Op& op, Fn fn) const {
    const int64_t length = split_.length, inner = split_.inner;
    parallel_spans(op, op.input(0).size(), 2, [&](int64_t first, int64_t end) {
      while (first < end) {
        const int64_t row = first / inner, place = row % length;
        int64_t scale = place, count = inner - first % inner;
        if (block_) {
          scale = (row / length * divide_up(length, block_) + place / block_) * inner + first % inner;
          count = inner > 1 ? 1 : std::min(block_ - place % block_, length - place);
        }
        fn(first, std::min(first + count, end), scale);
        first += count;
      }
    });
  }

 private:
  AxisSplit split_;
  int64_t block_ = 0;
};

}  // namespace kernels
