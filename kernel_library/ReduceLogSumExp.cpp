#include "shared/exp_sums.hpp"
#include "shared/reduce.hpp"

namespace kernels {

// The result over several axes is the result of the results, so every pass does the same.
class ReduceLogSumExp : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override { passes_ = {op.input(0).shape(), reduced_axes(op)}; }

  void run(const mkb::Op& op) override {
    require(holds_floats(op.input(0)), "this kernel takes floats, not integers");
    const auto pass = [&](AxisSplit split, const Real* x, Real* y) __attribute__((noinline)) {
      split.inner == 1 ? along_rows(op, split, x, y) : down_columns(op, split, x, y);
    };
    passes_.for_each_pass(input(op, 0), output(op, 0), pass, pass);
  }

 private:
  using Sums = ExpSums</*KeepsPowers=*/false>;

  static void along_rows(const mkb::Op& op, AxisSplit split, const Real* x, Real* y) {
    const int64_t length = split.length, group = Sums::group_rows(length);
    parallel_ranges(op, split.outer, length * Sums::kCost, [=](int64_t begin, int64_t end, int) {
      if (length <= kShortLength)
        return fold_short_rows<Real>(x + begin * length, end - begin, length, y + begin, short_rows);
      Sums found;
      for (int64_t row = begin; row < end; row += group) {
        found.along_rows(x + row * length, std::min(group, end - row), length);
        write(found, std::min(group, end - row), y + row);
      }
    });
  }

  static void down_columns(const mkb::Op& op, AxisSplit split, const Real* x, Real* y) {
    parallel_strips(op, split, Sums::kMaxColumns, Sums::kCost, [=](int64_t outer, int64_t column, int64_t width) {
      Sums found;
      found.down_columns(x + outer * split.length * split.inner + column, split.length, split.inner, width);
      write(found, width, y + outer * split.inner + column);
    });
  }

  static Reals short_rows(ShortRows<Real> rows) {
    Reals columns[kShortLength], peak = reals(-kInfinity), sum{};
    rows.for_each_column([&](int column, Reals values) { peak = max(peak, columns[column] = values); });
#ifndef __aarch64__  // There gcc would copy every coefficient in the unrolled loop.
#pragma GCC unroll 2
#endif
    for (int column = 0; column < rows.length; ++column) sum += exp_nonpositive(columns[column] - peak);
    return result(peak, sum);
  }

  static void write(const Sums& found, int count, Real* y) {
    for (int i = 0; i < count; i += kLanes) {
      store_floats(y + i, result(load_floats(found.peaks + i, count - i), load(found.sums + i, count - i)), count - i);
    }
  }

  // Subtracting an infinite peak has made the sum NaN.
  template <class V>
  static V result(V peak, V sum) {
    return select(equal(abs(peak), Format<V>::all(kInfinity)), peak, peak + log(sum));
  }

  ReductionPasses passes_;
};

}  // namespace kernels

MKB_KERNEL(kernels::ReduceLogSumExp)
