// One level of Strassen's method, in Winograd's form: with each operand cut in four, seven products do the work of
// eight. The sums of the weights' quarters are made as they are needed, so they take no memory. The halves of the
// columns are neighbouring panels.
//
// A result's rounding error depends on one other row and one other column. So the method is used only where those
// have similar sizes, and are finite.
#pragma once

#include "../shared/offsets.hpp"
#include "../shared/stream.hpp"
#include "product.hpp"

namespace kernels::layers {

class StrassenBlock {
 public:
  static constexpr int64_t kMostRows = 48 * kBandRows;

  // With fewer rows or columns, or less depth, the sums cost what is saved. Halves have no precision to spare.
  static bool suits(int64_t rows, int64_t depth, int64_t columns) {
    return !kHalfPrecision && rows >= (kNeon ? 48 : 96) && depth >= 128 && depth % (2 * kRealLanes) == 0 &&
           columns >= 128;
  }

  static int64_t scratch(int64_t rows, int64_t depth) {
    return 4 * divide_up(rows, 2) * (sum_stride(depth) + kPanelColumns) + depth * kPanelColumns;
  }

  // For the rows [row, row + rows) of a product that has no segments.
  StrassenBlock(const RowProduct& product, int64_t row, int64_t rows, Real* scratch)
      : p_(product),
        row_(row),
        upper_(divide_up(rows, 2)),
        lower_(rows / 2),
        half_(product.right.depth / 2),
        stride_(sum_stride(product.right.depth)),
        s_(scratch),
        t_(s_ + 4 * upper_ * stride_),
        parts_(t_ + 2 * half_ * kPanelColumns) {}

  // Makes the sums of the left operand's quarters. Returns false if the rows do not suit the method.
  __attribute__((noinline)) bool take_rows() const {
    const int64_t half = half_, step = upper_ * stride_;
    for (int64_t r = 0; r < upper_; ++r) {
      const Real *upper = left(r), *lower = r < lower_ ? left(upper_ + r) : upper;
      Real* to = s_ + r * stride_;
      Reals upper_size{}, lower_size{};
      for (int64_t k = 0; k < half; k += kRealLanes) {
        const Reals a11 = load(upper + k), a12 = load(upper + half + k), a21 = load(lower + k),
                    a22 = load(lower + half + k);
        const Reals s1 = a21 + a22, s2 = s1 - a11;
        store(to + k, s1), store(to + step + k, s2), store(to + 2 * step + k, a11 - a21),
            store(to + 3 * step + k, a12 - s2);
        upper_size += mul_add(a11, a11, a12 * a12), lower_size += mul_add(a21, a21, a22 * a22);
      }
      if (!similar(across_lanes(upper_size, Sum{}), across_lanes(lower_size, Sum{}))) return false;
    }
    return true;
  }

  // Makes the columns of the panels `panel` and `panel + 1`, after take_rows().
  __attribute__((noinline)) void multiply_pair(int64_t panel) const {
    const int64_t column = panel * kPanelColumns, quarter = half_ * kPanelColumns, size = upper_ * kPanelColumns;
    const Real *b11 = p_.right.panel(panel), *b21 = b11 + quarter, *b12 = b21 + quarter, *b22 = b12 + quarter;
    Real *x = parts_, *y = x + size, *z = y + size, *bias_step = z + size;
    const Real* bias = p_.right.bias + column;
    for (int i = 0; i < kPanelColumns; i += kRealLanes)
      store(bias_step + i, load(bias + kPanelColumns + i) - load(bias + i));
    int fetched = 0;
    // The next pair of panels is fetched a part with each product.
    const auto product = [&](const Real* a, int64_t stride, const Real* b, const Real* start, int64_t start_stride) {
      RowProduct q;
      q.left = a, q.left_stride = stride, q.right = {b, start, half_, kPanelColumns}, q.bias_stride = start_stride;
      if (fetched < 7)
        q.upcoming_size = divide_up(p_.upcoming_size, 7), q.upcoming = p_.upcoming + fetched++ * q.upcoming_size;
      return q;
    };
    const auto own = [&](int index, const Real* b, const Real* start, int64_t start_stride) {
      return product(s_ + index * upper_ * stride_, stride_, b, start, start_stride);
    };
    keep(product(left(0), p_.left_stride, b11, bias, 0), x);
    finish(product(left(0) + half_, p_.left_stride, b21, x, kPanelColumns), 0, upper_, column);
    keep(own(0, subtract(b12, b11, t_), bias_step, 0), z);
    keep(own(1, subtract(b22, t_, t_), x, kPanelColumns), x);
    keep(own(2, subtract(b22, b12, t_ + quarter), x, kPanelColumns), y);
    finish(product(left(upper_) + half_, p_.left_stride, subtract(b21, t_, t_), y, kPanelColumns), upper_, lower_,
           column);
    for (int64_t i = 0; i < size; i += kRealLanes) {
      const Reals shared = load(z + i), upper = load(x + i) + shared, lower = load(y + i) + shared;
      store(x + i, upper), store(y + i, lower);
    }
    finish(product(s_ + 3 * upper_ * stride_, stride_, b22, x, kPanelColumns), 0, upper_, column + kPanelColumns);
    RowProduct last = product(s_, 0, b22, y, kPanelColumns);
    last.right.depth = 0;
    finish(last, upper_, lower_, column + kPanelColumns);
  }

 private:
  static int64_t sum_stride(int64_t depth) { return odd_lines(depth / 2); }

  const Real* left(int64_t row) const { return p_.left + (row_ + row) * p_.left_stride; }

  // Of two quarters of the weights.
  __attribute__((noinline)) const Real* subtract(const Real* a, const Real* b, Real* to) const {
    write_row(to, half_ * kPanelColumns, [=](int64_t i, auto) KERNELS_INLINE { return load(a + i) - load(b + i); });
    return to;
  }

  void keep(RowProduct q, Real* to) const {
    q.result = to, q.result_stride = kPanelColumns;
    multiply(q, 0, upper_, 0, 1);
  }

  void finish(RowProduct q, int64_t row, int64_t rows, int64_t column) const {
    q.result = p_.result + (row_ + row) * p_.result_stride + column, q.result_stride = p_.result_stride;
    q.epilogue = p_.epilogue;
    if (q.epilogue.combine) q.epilogue.operand += (row_ + row) * q.epilogue.operand_stride + column;
    if (p_.right.scale) q.right.scale = p_.right.scale + column;
    multiply(q, 0, rows, 0, 1);
  }

  const RowProduct& p_;
  int64_t row_, upper_, lower_, half_, stride_;
  Real *s_, *t_, *parts_;  // The sums of each operand's quarters, and the sums of products.
};

}  // namespace kernels::layers
