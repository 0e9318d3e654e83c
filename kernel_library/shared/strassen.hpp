// One level of Strassen's method: with each operand cut in four, seven products of sums of quarters do the work of
// eight. The right operand is constant, so its sums are made once, and take 7/4 of its memory.
//
// The halves of the columns are neighbouring panels. As in Winograd's method, a result's rounding error depends on
// values that it does not use: those of one other row and one other column.
#pragma once

#include "parallel.hpp"
#include "tile.hpp"

namespace kernels {

class Strassen {
 public:
  static constexpr int kWidth = 2 * kPanelWidth;  // The columns that are made together.
  static constexpr int64_t kMostRows = 104;       // Whose sums fit the second-level cache.
  static constexpr int64_t kDepthUnit = 2 * kRealLanes;

  // Fewer rows would wait for the larger operand, and with less depth or fewer columns the sums cost what is saved.
  // Halves have no precision to spare.
  static bool suits(int64_t rows, int64_t depth, int64_t columns) {
    return kNeon && !kHalfPrecision && rows >= 48 && depth >= 256 && columns >= 4 * kWidth &&
           depth * columns <= 1 << 20;
  }

  // The depth comes in blocks, each a multiple of kDepthUnit.
  KERNELS_SETUP Strassen(const mkb::Op& op, int64_t rows, int64_t depth, int64_t block_depth, int64_t columns)
      : pairs_(columns / kWidth),
        left_rows_(spaced(divide_up(rows, 2), odd_lines(block_depth / 2))),
        product_rows_(spaced(divide_up(rows, 2), kPanelWidth)),
        steps_(spaced(block_depth / 2, 1)),
        right_(1, kProducts * pairs_ * depth / 2 * kPanelWidth),
        left_(op.threads() * kProducts, left_rows_.size() * odd_lines(block_depth / 2)),
        products_(op.threads() * kProducts, product_rows_.size() * kPanelWidth) {}

  // Takes two panels of b. Returns false if a sum is not finite.
  KERNELS_SETUP bool keep_right(const Block& block, const Real* panels) const {
    const int64_t size = block.depth / 2 * kPanelWidth;
    Real* to = right(block);
    Reals poison{};
    for (int64_t i = 0; i < size; i += kRealLanes) {
      const Real* from = panels + i;
      const Reals b11 = load(from), b21 = load(from + size), b12 = load(from + 2 * size), b22 = load(from + 3 * size);
      const Reals sums[kProducts] = {b11 + b22, b11, b12 - b22, b21 - b11, b22, b11 + b12, b21 + b22};
      for (int p = 0; p < kProducts; ++p) store(to + p * size + i, sums[p]), poison += sums[p] - sums[p];
    }
    return !has_nan(poison);
  }

  // Takes m.a, whose runs are whole vectors. Returns false for an infinity or a NaN, which would spread to another row.
  __attribute__((noinline)) bool take_left(const Multiplication& m, int64_t depth, int worker) const {
    const int64_t rows = divide_up(m.rows, 2), half = depth / 2, step = left_.step();
    Reals poison{};
    for (int64_t row = 0; row < rows; ++row) {
      const Real *upper = m.a[row], *lower = m.a[std::min(row + rows, m.rows - 1)];
      Real* to = left_[worker * kProducts] + left_rows_[row];
      for (int64_t k = 0; k < half; k += kRealLanes) {
        const int64_t first = m.steps[k], second = m.steps[half + k];
        const Reals a11 = load(upper + first), a12 = load(upper + second);
        const Reals a21 = load(lower + first), a22 = load(lower + second);
        const Reals sums[kProducts] = {a11 + a22, a21 + a22, a11, a22, a11 + a12, a21 - a11, a12 - a22};
        KERNELS_UNROLL for (int p = 0; p < kProducts; ++p) store(to + p * step + k, sums[p]);
        poison = mul_add(sums[1] + sums[4], Reals{}, poison);
      }
    }
    return !has_nan(poison);
  }

  // Does what multiply(m) would for a block of kWidth columns, after take_left().
  __attribute__((noinline)) void multiply_block(const Multiplication& m, const Block& block, int worker) const {
    Multiplication part;
    part.rows = divide_up(m.rows, 2);
    part.steps = steps_.data();
    part.run = block.depth / 2;
    for (int p = 0; p < kProducts; ++p) {
      part.a = {left_[worker * kProducts + p], left_rows_.data()};
      part.b = {right(block) + p * part.run * kPanelWidth, part.run, kPanelWidth};
      part.c = {products_[worker * kProducts + p], product_rows_.data()};
      multiply(part);
    }
    for (int64_t row = 0; row < part.rows; ++row) {
      Reals upper[kVectors], lower[kVectors];
      KERNELS_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        Reals p[kProducts];
        KERNELS_UNROLL for (int i = 0; i < kProducts; ++i) {
          p[i] = load(products_[worker * kProducts + i] + row * kPanelWidth + v * kRealLanes);
        }
        upper[v] = p[0] + p[3] - p[4] + p[6], upper[kPanelVectors + v] = p[2] + p[4];
        lower[v] = p[1] + p[3], lower[kPanelVectors + v] = p[0] - p[1] + p[2] + p[5];
      }
      finish_row(m, row, upper);
      if (row + part.rows < m.rows) finish_row(m, row + part.rows, lower);
    }
  }

 private:
  static constexpr int kProducts = 7, kVectors = 2 * kPanelVectors;

  // The sums lie in the order of their use.
  Real* right(const Block& block) const {
    return right_[0] +
           kProducts * (block.first_k * pairs_ + block.first_column / kWidth * block.depth) / 2 * kPanelWidth;
  }

  KERNELS_INLINE static void finish_row(const Multiplication& m, int64_t row, Reals (&sums)[kVectors]) {
    if (m.alpha != 1) {
      KERNELS_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] = scaled(sums[v], m.alpha);
    }
    if (m.addend.data) {
      const Real* addend = m.addend[row];
      KERNELS_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[v] += scaled(m.addend_per_row ? splat(*addend) : load(addend + v * kRealLanes), m.beta);
      }
    }
    Real* c = m.c[row];
    KERNELS_UNROLL for (int v = 0; v < kVectors; ++v) store(c + v * kRealLanes, sums[v]);
  }

  int64_t pairs_;  // Of panels.
  Offsets left_rows_, product_rows_, steps_;
  RealScratch right_, left_, products_;
};

}  // namespace kernels
