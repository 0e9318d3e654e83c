// The packed form of a product's right operand, and how any layout is brought into it.
#pragma once

#include "offsets.hpp"
#include "registers.hpp"

namespace kernels {

constexpr int kPanelVectors = kRegisters / 8;
constexpr int kPanelWidth = kPanelVectors * kRealLanes;

// A matrix cut into panels of kPanelWidth columns, one after another. Each is a dense [depth][kPanelWidth] array.
// The last one's spare columns are multiplied too, but never stored.
struct Panels {
  const Real* data = nullptr;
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
      : rows_(rows), columns_(round_up(columns.size(), kRealLanes)), vectors_(columns_.size() / kRealLanes) {
    const int64_t count = columns.size();
    for (size_t i = 0; i < columns_.size(); ++i) columns_[i] = columns[std::min<int64_t>(i, count - 1)];
    const bool dense_rows = is_dense(rows);
    for (int64_t column = 0; column < count; column += kRealLanes) {
      const int32_t* at = &columns_[column];
      const int lanes = std::min<int64_t>(kRealLanes, count - column), run = run_length(at, lanes);
      const bool two_runs =
          run < lanes && at[run] > at[run - 1] && run + run_length(at + run, lanes - run) == kRealLanes;
      const Way way = run == kRealLanes ? kWhole
                      : run == lanes    ? kPart
                      : two_runs        ? kTwoRuns
                      : dense_rows      ? kTransposed
                                        : kGathered;
      vectors_[column / kRealLanes] = {way, run,
                                       run_length(at, std::min<int64_t>(kPanelWidth, count - column)) == kPanelWidth};
    }
  }

  __attribute__((noinline)) Panels pack(const Real* matrix, const Block& block, Real* panels) const {
    // A few rows at a time: reading goes along rows, and writing along panels.
    const int64_t band = vectors_[block.first_column / kRealLanes].way == kTransposed ? block.depth : 16;
    for (int64_t k = 0; k < block.depth; k += band) {
      const int64_t depth = std::min(band, block.depth - k);
      for (int64_t column = 0; column < block.columns; column += kRealLanes) {
        if (kNeon && column % kPanelWidth == 0 &&
            vectors_[(block.first_column + column) / kRealLanes].starts_dense_panel) {
          copy_panel(matrix + columns_[block.first_column + column], &rows_[block.first_k + k], depth,
                     panels + column * block.depth + k * kPanelWidth);
          column += kPanelWidth - kRealLanes;
          continue;
        }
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
    bool starts_dense_panel;
  };

  KERNELS_INLINE static void copy_panel(const Real* first, const int32_t* rows, int64_t depth, Real* to) {
#pragma GCC unroll 2
    for (const int32_t* end = rows + depth; rows != end; ++rows, to += kPanelWidth) {
      const Real* from = first + *rows;
      keep_in_register(from);
      Reals row[kPanelVectors];
      unroll<kPanelVectors>([&](int v) KERNELS_INLINE { row[v] = load(from + v * kRealLanes); });
      unroll<kPanelVectors>([&](int v) KERNELS_INLINE { store(to + v * kRealLanes, row[v]); });
    }
  }

  KERNELS_INLINE void pack_vector(const Real* matrix, const int32_t* rows, int64_t depth, int64_t column,
                                  Real* to) const {
    const int32_t* at = &columns_[column];
    const Real* first = matrix + at[0];
    const int run = vectors_[column / kRealLanes].run;
    int64_t k = 0;
    const auto copy = [&](auto read) KERNELS_INLINE {
      for (; k < depth; ++k) store(to + k * kPanelWidth, read(rows[k]));
    };
    switch (vectors_[column / kRealLanes].way) {
      case kWhole:
        return copy([=](int64_t row) { return load(first + row); });
      case kPart:
        return copy([=](int64_t row) { return load(first + row, run); });
      case kTwoRuns:  // The end of one row of an image, and the start of the next.
        return copy([=, second = matrix + at[run] - run](int64_t row) {
          return pad_lanes(load(first + row), run, load(second + row));
        });
      case kTransposed:
        for (const Real* top = matrix + rows[0]; k + 4 <= depth; k += 4) {
          const auto block = load_columns_as<Real>([=](int lane) { return top + at[lane] + k; });
          for (int i = 0; i < 4; ++i) store(to + (k + i) * kPanelWidth, block[i]);
        }
        [[fallthrough]];
      case kGathered:
        return copy([=](int64_t row) { return gather_reals(matrix + row, at); });
    }
  }

  KERNELS_INLINE static Reals gather_reals(const Real* base, const int32_t* offsets) {
#ifdef MKB_FP16
    Reals lanes{};
    KERNELS_UNROLL for (int lane = 0; lane < kRealLanes; ++lane) lanes[lane] = base[offsets[lane]];
    return lanes;
#else
    return gather(base, load(offsets));
#endif
  }

  Offsets rows_, columns_;
  std::vector<Reading> vectors_;
};

}  // namespace kernels
