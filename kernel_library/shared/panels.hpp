// The packed form of a product's right operand, and how any layout is brought into it.
#pragma once

#include "offsets.hpp"
#include "simd.hpp"

namespace kernels {

constexpr int kPanelVectors = kRegisters / 8;
constexpr int kPanelWidth = kPanelVectors * kLanes;

// A matrix cut into panels of kPanelWidth columns, one after another. Each is a dense [depth][kPanelWidth] array.
// The last one's spare columns are multiplied too, but never stored.
struct Panels {
  const float* data = nullptr;
  int64_t depth = 0, columns = 0;
};

inline int64_t packed_size(int64_t depth, int64_t columns) { return depth * round_up(columns, kPanelWidth); }

// Where element (k, column) lies in panels of that depth.
inline int64_t packed_offset(int64_t depth, int64_t k, int64_t column) {
  return column / kPanelWidth * kPanelWidth * depth + k * kPanelWidth + column % kPanelWidth;
}

// A block of the right operand. Its first column is the start of a panel.
struct Block {
  int64_t first_k, depth, first_column, columns;
};

// Packs blocks of a matrix. Each vector of columns is read in the cheapest way that its offsets allow.
class Packer {
 public:
  Packer() = default;

  KERNELS_SETUP Packer(const Offsets& rows, const Offsets& columns)
      : rows_(rows), columns_(round_up(columns.size(), kLanes)), vectors_(columns_.size() / kLanes) {
    const int64_t count = columns.size();
    for (size_t i = 0; i < columns_.size(); ++i) columns_[i] = columns[std::min<int64_t>(i, count - 1)];
    const bool dense_rows = is_dense(rows);
    for (int64_t column = 0; column < count; column += kLanes) {
      const int32_t* at = &columns_[column];
      const int lanes = std::min<int64_t>(kLanes, count - column), run = run_length(at, lanes);
      const bool two_runs = run < lanes && at[run] > at[run - 1] && run + run_length(at + run, lanes - run) == kLanes;
      const Way way = run == kLanes  ? kWhole
                      : run == lanes ? kPart
                      : two_runs     ? kTwoRuns
                      : dense_rows   ? kTransposed
                                     : kGathered;
      vectors_[column / kLanes] = {way, run};
    }
  }

  __attribute__((noinline)) Panels pack(const float* matrix, const Block& block, float* panels) const {
    // A few rows at a time: reading goes along rows, and writing along panels.
    const int64_t band = vectors_[block.first_column / kLanes].way == kTransposed ? block.depth : 16;
    for (int64_t k = 0; k < block.depth; k += band) {
      const int64_t depth = std::min(band, block.depth - k);
      for (int64_t column = 0; column < block.columns; column += kLanes) {
        pack_vector(matrix, &rows_[block.first_k + k], depth, block.first_column + column,
                    panels + packed_offset(block.depth, k, column));
      }
    }
    return {panels, block.depth, block.columns};
  }

 private:
  enum Way { kWhole, kPart, kTwoRuns, kTransposed, kGathered };

  struct Reading {
    Way way;
    int run;  // Lanes before the first gap.
  };

  KERNELS_INLINE void pack_vector(const float* matrix, const int32_t* rows, int64_t depth, int64_t column,
                                  float* to) const {
    const int32_t* at = &columns_[column];
    const float* first = matrix + at[0];
    const int run = vectors_[column / kLanes].run;
    int64_t k = 0;
    const auto copy = [&](auto read) KERNELS_INLINE {
      for (; k < depth; ++k) store(to + k * kPanelWidth, read(rows[k]));
    };
    switch (vectors_[column / kLanes].way) {
      case kWhole:
        return copy([=](int64_t row) { return load(first + row); });
      case kPart:
        return copy([=](int64_t row) { return load(first + row, run); });
      case kTwoRuns:  // The end of one row of an image, and the start of the next.
        return copy([=, second = matrix + at[run] - run](int64_t row) {
          return lane_numbers() < run ? load(first + row) : load(second + row);
        });
      case kTransposed:
        for (const float* top = matrix + rows[0]; k + 4 <= depth; k += 4) {
          const Columns block = load_columns([=](int lane) { return top + at[lane] + k; });
          for (int i = 0; i < 4; ++i) store(to + (k + i) * kPanelWidth, block[i]);
        }
        [[fallthrough]];
      case kGathered:
        return copy([=](int64_t row) { return gather(matrix + row, load(at)); });
    }
  }

  Offsets rows_, columns_;
  std::vector<Reading> vectors_;
};

}  // namespace kernels
