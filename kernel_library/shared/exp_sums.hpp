// Sums of exponentials along an axis, for Softmax and its relatives. The largest value, the peak, is subtracted first,
// so that no exponential can overflow.
#pragma once

#include "fold.hpp"
#include "parallel.hpp"
#include "tensors.hpp"
#include "vector_math.hpp"

namespace kernels {

// The peaks and sums of a group of lines: consecutive rows, or neighbouring columns.
// With `KeepsPowers` each exponential is written to `powers`, which is laid out as x is.
template <bool KeepsPowers>
struct ExpSums {
  static constexpr int64_t kCost = 4, kMaxRows = 16, kMaxColumns = 256;

  // Each step must wait for the whole of the one before. Taking a few rows through it together fills that wait.
  static int64_t group_rows(int64_t length) {
    return std::clamp<int64_t>(2048 / std::max<int64_t>(length, 1), 1, kMaxRows);
  }

  void along_rows(const float* x, int64_t rows, int64_t length, float* powers = nullptr) {
    for (int64_t r = 0; r < rows; ++r) peaks[r] = fold_row(x + r * length, length, splat(-kInfinity), Largest{})[0];
    for (int64_t r = 0; r < rows; ++r) {
      sums[r] = fold(length, Floats{}, Sum{}, [=, peak = splat(peaks[r])](int64_t i, auto lanes) KERNELS_INLINE {
        return power(x, r * length + i, lanes, peak, powers);
      })[0];
    }
  }

  void down_columns(const float* x, int64_t rows, int64_t stride, int64_t width, float* powers = nullptr) {
    fold_columns(x, rows, stride, width, -kInfinity, Largest{}, peaks);
    std::fill_n(sums, round_up(width, kLanes), 0.f);
    for (int64_t r = 0; r < rows; ++r) {
      for_each_vector(width, [&](int64_t i, auto lanes) KERNELS_INLINE {
        store(sums + i, load(sums + i) + power(x, r * stride + i, lanes, load(peaks + i, lanes), powers));
      });
    }
  }

  alignas(64) float peaks[kMaxColumns], sums[kMaxColumns];

 private:
  template <class Lanes>
  KERNELS_INLINE static Floats power(const float* x, int64_t at, Lanes lanes, Floats peak, float* powers) {
    const Floats value = exp_nonpositive(load(x + at, lanes) - peak);
    if constexpr (KeepsPowers) store(powers + at, value, lanes);
    return value;
  }
};

// Softmax, or its logarithm.
template <bool Logarithm>
class Softmax : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override { split_ = split_at(op.input(0).shape(), op.attr<int64_t>("axis", -1)); }

  void run(const mkb::Op& op) override {
    const float* x = input(op, 0);
    float* y = output(op, 0);
    const int64_t length = split_.length, inner = split_.inner, group = Sums::group_rows(length);
    if (inner == 1) {
      parallel_ranges(op, split_.outer, length * Sums::kCost, [=](int64_t begin, int64_t end, int) {
        for (int64_t row = begin; row < end; row += group) {
          along_rows(x + row * length, std::min(group, end - row), length, y + row * length);
        }
      });
    } else {
      parallel_strips(op, split_, Sums::kMaxColumns, Sums::kCost, [=](int64_t outer, int64_t column, int64_t width) {
        const int64_t first = outer * length * inner + column;
        down_columns(x + first, length, inner, width, y + first);
      });
    }
  }

 private:
  using Sums = ExpSums</*KeepsPowers=*/!Logarithm>;

  static void along_rows(const float* x, int64_t rows, int64_t length, float* y) {
    Sums found;
    found.along_rows(x, rows, length, y);
    to_divisors(found.sums, rows);
    for (int64_t r = 0; r < rows; ++r) {
      const Floats peak = splat(found.peaks[r]), divisor = splat(found.sums[r]);
      for_each_vector(length, [=](int64_t i, auto lanes) { finish(x, y, r * length + i, lanes, peak, divisor); });
    }
  }

  static void down_columns(const float* x, int64_t rows, int64_t stride, int64_t width, float* y) {
    Sums found;
    found.down_columns(x, rows, stride, width, y);
    to_divisors(found.sums, width);
    for (int64_t r = 0; r < rows; ++r) {
      for_each_vector(width, [&](int64_t i, auto lanes) {
        finish(x, y, r * stride + i, lanes, load(found.peaks + i, lanes), load(found.sums + i));
      });
    }
  }

  // Puts each sum in the form in which `finish` divides by it.
  static void to_divisors(float* sums, int count) {
    for (int i = 0; i < count; i += kLanes) {
      const Floats sum = pad_lanes(load(sums + i, count - i), count - i, splat(1.f));
      store(sums + i, Logarithm ? log(sum) : 1.f / sum);
    }
  }

  template <class Lanes>
  KERNELS_INLINE static void finish(const float* x, float* y, int64_t at, Lanes lanes, Floats peak, Floats divisor) {
    store(y + at, Logarithm ? load(x + at, lanes) - peak - divisor : load(y + at, lanes) * divisor, lanes);
  }

  AxisSplit split_;
};

}  // namespace kernels
