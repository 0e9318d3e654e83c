// Sums of exponentials along an axis, for Softmax and its relatives. The largest value, the peak, is subtracted first,
// so that no exponential can overflow.
#pragma once

#include "parallel.hpp"
#include "stream.hpp"
#include "sums.hpp"
#include "tensors.hpp"
#include "vector_math.hpp"

namespace kernels {

// Exponentials in halves are scaled up by this power of two. Otherwise those below 6e-5 would become zero, and a long
// row has enough of them to matter. kHalfTerms of them still fit in a half.
constexpr int kPowerShift = kHalfPrecision ? 10 : 0;
constexpr float kPowerUnit = 1.f / (1 << kPowerShift);

// The peaks and sums of a group of lines: consecutive rows, or neighbouring columns.
// With `KeepsPowers` each scaled exponential is written to `powers`, which is laid out as x is.
template <bool KeepsPowers>
struct ExpSums {
  static constexpr int64_t kCost = 4, kMaxRows = 16, kMaxColumns = 256;

  // Each step must wait for the whole of the one before. Taking a few rows through it together fills that wait.
  static int64_t group_rows(int64_t length) {
    return std::clamp<int64_t>(2048 / std::max<int64_t>(length, 1), 1, kMaxRows);
  }

  void along_rows(const Real* x, int64_t rows, int64_t length, Real* powers = nullptr) {
    for (int64_t r = 0; r < rows; ++r) peaks[r] = fold_row(x + r * length, length, reals(-kInfinity), Largest{})[0];
    for (int64_t r = 0; r < rows; ++r) {
      sums[r] = kPowerUnit * sum_of(length, [=, peak = splat(peaks[r])](int64_t i, auto lanes) KERNELS_INLINE {
                  return power(x, r * length + i, lanes, peak, powers);
                });
    }
  }

  void down_columns(const Real* x, int64_t rows, int64_t stride, int64_t width, Real* powers = nullptr) {
    fold_columns(x, rows, stride, width, Real(-kInfinity), Largest{}, peaks);
    const auto add = [&](int64_t first, int64_t end, Real* totals) KERNELS_INLINE {
      std::fill_n(totals, round_up(width, kRealLanes), Real(0));
      for (int64_t r = first; r < end; ++r) {
        write_row(totals, width, [=](int64_t i, auto lanes) KERNELS_INLINE {
          return load(totals + i) + power(x, r * stride + i, lanes, load(peaks + i, lanes), powers);
        });
      }
    };
#ifdef MKB_FP16
    sum_in_bands<kMaxColumns>(rows, width, sums, add);
    for (int64_t i = 0; i < width; ++i) sums[i] *= kPowerUnit;
#else
    add(0, rows, sums);
#endif
  }

  alignas(64) Real peaks[kMaxColumns];
  alignas(64) float sums[kMaxColumns];

 private:
  template <class Lanes>
  KERNELS_INLINE static Reals power(const Real* x, int64_t at, Lanes lanes, Reals peak, Real* powers) {
    const Reals value = exp_nonpositive<kPowerShift>(load(x + at, lanes) - peak);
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
    const Real* x = input(op, 0);
    Real* y = output(op, 0);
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

  static void along_rows(const Real* x, int64_t rows, int64_t length, Real* y) {
    Sums found;
    found.along_rows(x, rows, length, y);
    alignas(64) Real divisors[Sums::kMaxRows];
    find_divisors(found.sums, rows, divisors);
    for (int64_t r = 0; r < rows; ++r) {
      const Reals peak = splat(found.peaks[r]), divisor = splat(divisors[r]);
      const Real* from = x + r * length;
      Real* to = y + r * length;
      write_row(to, length, [=](int64_t i, auto lanes) { return result(from, to, i, lanes, peak, divisor); });
    }
  }

  static void down_columns(const Real* x, int64_t rows, int64_t stride, int64_t width, Real* y) {
    Sums found;
    found.down_columns(x, rows, stride, width, y);
    alignas(64) Real divisors[Sums::kMaxColumns];
    find_divisors(found.sums, width, divisors);
    for (int64_t r = 0; r < rows; ++r) {
      const Real* from = x + r * stride;
      Real* to = y + r * stride;
      write_row(to, width, [&](int64_t i, auto lanes) {
        return result(from, to, i, lanes, load(found.peaks + i, lanes), load(divisors + i));
      });
    }
  }

  // Each sum in the form in which `result` divides by it, up to a whole vector.
  static void find_divisors(const float* sums, int count, Real* divisors) {
    for (int i = 0; i < round_up(count, kRealLanes); i += kLanes) {
      const Floats sum = pad_lanes(load(sums + i, count - i), count - i, splat(1.f));
      store_floats(divisors + i, Logarithm ? log(sum) : 1.f / sum);
    }
  }

  template <class Lanes>
  KERNELS_INLINE static Reals result(const Real* x, const Real* y, int64_t at, Lanes lanes, Reals peak, Reals divisor) {
    if constexpr (Logarithm) return load(x + at, lanes) - peak - divisor;
    return load(y + at, lanes) * divisor * reals(kPowerUnit);
  }

  AxisSplit split_;
};

}  // namespace kernels
