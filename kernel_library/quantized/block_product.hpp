// The product of floats and weights that have a scale for each block of their depth. The floats are rounded to bytes.
//
// A block's integer sum is never taken by itself. The sums run on through the blocks, and after each block they are
// multiplied by its scale less the next block's, which comes to the same total. They start at kWholeFloatBits, so they
// can be read as floats as they are, and that start cancels out. A block then costs one multiply-add for each register.
#pragma once

#include "block_formats.hpp"
#include "rounding.hpp"

namespace kernels {

// Sums start again after this much depth, within which they cannot pass 2^22.
constexpr int64_t kLongestRun = 256;

struct BlockWeights {
  int64_t depth, columns, block;
  std::vector<int8_t> values;  // [depth, columns], without zero points.
  std::vector<float> scales;   // [blocks, columns]
};

struct BlockMethod {
  virtual ~BlockMethod() = default;
  virtual void run(const mkb::Op& op, const float* x, float* y) = 0;
};

template <class Format>
class BlockProduct final : public BlockMethod {
  static constexpr int kRows = Format::kRows, kColumns = Format::kColumns, kFactors = kColumns * Format::kCopies;
  using Row = typename Format::Row;

 public:
  // `bias` has a value for each column.
  KERNELS_SETUP BlockProduct(int64_t rows, const BlockWeights& weights, std::vector<float> bias)
      : rows_(rows),
        depth_(weights.depth),
        columns_(weights.columns),
        block_(weights.block),
        padded_block_(round_up(block_, kChunk)),
        padded_depth_(round_up(padded(depth_ - 1) + 1, kChunk)),
        piece_(block_ >= depth_ ? kLongestRun : std::gcd(padded_block_, kLongestRun)),
        panels_(divide_up(columns_, kColumns)),
        panel_bytes_(padded_depth_ / kChunk * Format::kChunkBytes),
        panel_factors_((divide_up(padded_depth_, piece_) + divide_up(padded_depth_, kLongestRun)) * kFactors),
        packed_rows_(round_up(rows, kRows) * padded_depth_),
        weights_(panels_ * panel_bytes_),
        factors_(panels_ * panel_factors_),
        levels_(round_up(rows, kRows)),
        bias_(std::move(bias)),
        totals_(panels_ * kColumns) {
    bias_.resize(totals_.size());
    for (int64_t column = 0; column < columns_; ++column) pack_column(weights, column);
  }

  void run(const mkb::Op& op, const float* x, float* y) override {
    parallel_items(op, rows_, 2 * depth_, [&](int64_t row, int) { pack_row(x + row * depth_, row); });
    const int64_t block = std::max<int64_t>(kResidentBytes / (panel_bytes_ + panel_factors_ * sizeof(float)), 1);
    parallel_ranges(op, panels_, rows_ * depth_ * kColumns / kBytes, [&](int64_t begin, int64_t end, int) {
      for (int64_t first = begin; first < end; first += block) {
        for (int64_t row = 0; row < rows_; row += kRows) multiply(row, first, std::min(first + block, end), y);
      }
    });
  }

 private:
  int64_t padded(int64_t k) const { return k / block_ * padded_block_ + k % block_; }

  KERNELS_SETUP void pack_column(const BlockWeights& given, int64_t column) {
    const int64_t panel = column / kColumns, lane = column % kColumns;
    const auto scale = [&](int64_t padded_k) { return given.scales[padded_k / padded_block_ * columns_ + column]; };
    double total = 0;
    for (int64_t k = 0; k < depth_; ++k) {
      const int8_t weight = given.values[k * columns_ + column];
      const int64_t place = padded(k);
      Format::put(weights_.data() + panel * panel_bytes_ + place / kChunk * Format::kChunkBytes, lane, place % kChunk,
                  weight);
      total += static_cast<double>(weight) * scale(place);
    }
    totals_[column] = total * Format::kWeightFactor;
    float* factors = factors_.data() + panel * panel_factors_;
    for (int64_t run = 0; run < padded_depth_; run += kLongestRun, factors += kFactors) {
      float* const first = factors;
      double others = 0;
      for (int64_t k = run, end = std::min(run + kLongestRun, padded_depth_); k < end; k += piece_) {
        const float difference = scale(k) - (k + piece_ < end ? scale(k + piece_) : 0);
        Format::put_by_column(factors += kFactors, lane, difference);
        others += difference;
      }
      Format::put_by_column(first, lane, static_cast<float>(-others));
    }
  }

  void pack_row(const float* x, int64_t row) {
    const Levels levels = levels_[row] = Levels(range_of(x, depth_));
    Row* const packed = packed_rows_.data() + packed_place(row, 0, kRows, Format::kDepth, padded_depth_);
    const int64_t depth = depth_, span = block_ == padded_block_ ? depth : block_;
    for (int64_t first = 0; first < depth; first += span) {
      Row* to = packed + padded(first) * kRows;
      for (int64_t k = first, end = std::min(first + span, depth); k < end; k += kBytes, to += kBytes * kRows) {
        const Bytes bytes = levels.round(x + k, end - k);
        store_row<Format>(to, Format::kRowOffset ? flip_sign(bytes) : bytes);
      }
    }
  }

  __attribute__((noinline)) void multiply(int64_t row, int64_t begin, int64_t end, float* y) const {
    for (int64_t panel = begin; panel < end; ++panel) {
      const Row *rows = packed_rows_.data() + row * padded_depth_, *const rows_end = rows + kRows * padded_depth_;
      const int8_t* weights = weights_.data() + panel * panel_bytes_;
      const float* factors = factors_.data() + panel * panel_factors_;
      const int64_t piece = piece_ * kRows;
      std::array<std::array<Floats, Format::kVectors>, kRows> values{};
      Format tile;
      const auto scale = [&]() KERNELS_INLINE {
        Format::for_each([&](int r, int v) KERNELS_INLINE {
          values[r][v] = mul_add((Floats)tile.sums[r][v], Format::by_column(factors, 0, r, v), values[r][v]);
        });
        factors += kFactors;
      };
      do {
        const Row* const run_end = rows + std::min<int64_t>(kLongestRun * kRows, rows_end - rows);
        Format::for_each([&](int r, int v) KERNELS_INLINE { tile.sums[r][v] = splat(kWholeFloatBits); });
        scale();
        do {
          const Row* const piece_end = rows + std::min<int64_t>(piece, run_end - rows);
          do {
            tile.add_chunk(rows, weights);
            rows += kChunk * kRows, weights += Format::kChunkBytes;
          } while (rows != piece_end);
          scale();
        } while (rows != run_end);
      } while (rows != rows_end);

      Format::untangle(values);
      const int64_t column = panel * kColumns;
      unroll<kRows>([&](int r) KERNELS_INLINE {
        if (row + r >= rows_) return;
        const float step = levels_[row + r].step / Format::kWeightFactor;
        const float zero = -(levels_[row + r].zero_point + Format::kRowOffset);
        store_columns<Format::kVectors>(
            y + (row + r) * columns_ + column, columns_ - column, [&](int v) KERNELS_INLINE {
              const int64_t c = column + v * kLanes;
              return mul_add(mul_add(load(&totals_[c]), splat(zero), values[r][v]), splat(step), load(&bias_[c]));
            });
      });
    }
  }

  const int64_t rows_, depth_, columns_, block_, padded_block_, padded_depth_;
  const int64_t piece_;  // The depth between two scalings. No piece crosses the end of a block or of a run.
  const int64_t panels_, panel_bytes_, panel_factors_;
  Buffer<Row> packed_rows_;
  Buffer<int8_t> weights_;
  Buffer<float> factors_;  // For each run: what cancels its start, and then a difference of scales for each piece.
  std::vector<Levels> levels_;
  std::vector<float> bias_, totals_;  // A column's total is the sum of its scaled weights, as the products have them.
};

}  // namespace kernels
