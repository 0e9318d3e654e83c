// The product of rows of bytes that arrive with each call, and constant weights.
#pragma once

#include "dot.hpp"
#include "graph.hpp"

namespace kernels {

// A single row, as in a language model's step, gets a tile of its own.
using ManyRows = DotTile<4, kWideVectors>;
using OneRow = DotTile<1, kWideVectors>;

class ByteProduct {
 public:
  KERNELS_SETUP ByteProduct(int64_t rows, const ChannelWeights& weights)
      : rows_(rows),
        columns_(weights.channels),
        depth_(round_up(weights.depth, kBytes)),
        panels_(divide_up(weights.channels, kBytes)),
        packed_rows_(round_up(rows, ManyRows::kRows) * depth_),
        packed_weights_(panels_ * kBytes * depth_) {
    const int64_t step = rows == 1 ? OneRow::kDepth : ManyRows::kDepth;
    for (int64_t column = 0; column < weights.channels; ++column) {
      for (int64_t k = 0; k < weights.depth; ++k) {
        packed_weights_.data()[packed_place(column, k, kBytes, step, depth_)] = weights.of(column)[k];
      }
    }
  }

  // value(column) for each column, as the tile's `by_column` reads it.
  template <class T, class Value>
  KERNELS_SETUP std::vector<T> column_table(Value value) const {
    std::vector<T> table(panels_ * kBytes * (rows_ == 1 ? OneRow::kCopies : ManyRows::kCopies));
    const auto put = rows_ == 1 ? OneRow::put_by_column<T> : ManyRows::put_by_column<T>;
    for (int64_t column = 0; column < columns_; ++column) put(table.data(), column, value(column));
    return table;
  }

  // read(row, k) gives sixteen bytes of a row, of which those past its end do not count. The sums start from a column
  // table. finish(tile, row, column) takes them, and leaves out the rows and columns that lie outside the product.
  template <class Read, class Finish>
  void run(const mkb::Op& op, Read read, const int32_t* starts, Finish finish) {
    rows_ == 1 ? run_with<OneRow>(op, read, starts, finish) : run_with<ManyRows>(op, read, starts, finish);
  }

 private:
  template <class Tile, class Read, class Finish>
  void run_with(const mkb::Op& op, Read read, const int32_t* starts, Finish finish) {
    parallel_ranges(op, rows_, depth_, [&](int64_t begin, int64_t end, int) { pack<Tile>(begin, end, read); });
    // Threads share the panels of weights, and the rows too if the panels are few.
    const int64_t tiles = divide_up(rows_, Tile::kRows);
    const int64_t parts = panels_ < 4 * op.threads() ? std::min<int64_t>(op.threads(), tiles) : 1;
    const int64_t block = std::max<int64_t>(kResidentBytes / (kBytes * depth_), 1);
    const int64_t cost = tiles * Tile::kRows * depth_ / std::max<int64_t>(parts, 1);
    parallel_ranges(op, parts * panels_, cost, [&](int64_t begin, int64_t end, int) {
      while (begin < end) {
        const int64_t part = begin / panels_, first = begin % panels_;
        const int64_t count = std::min({block, panels_ - first, end - begin});
        for (int64_t tile = tiles * part / parts, last = tiles * (part + 1) / parts; tile < last; ++tile) {
          multiply<Tile>(tile * Tile::kRows, first * kBytes, (first + count) * kBytes, starts, finish);
        }
        begin += count;
      }
    });
  }

  template <class Tile, class Read>
  void pack(int64_t begin, int64_t end, const Read read) {
    const int64_t depth = depth_;
    for (int64_t row = begin; row < end; ++row) {
      Operand* to = packed_rows_.data() + packed_place(row, 0, Tile::kRows, Tile::kDepth, depth);
      for (int64_t k = 0; k < depth; k += kBytes) store_row<Tile>(to + k * Tile::kRows, read(row, k));
    }
  }

  template <class Tile, class Finish>
  __attribute__((noinline)) void multiply(int64_t row, int64_t begin, int64_t end, const int32_t* starts,
                                          const Finish& given) const {
    const Finish finish = given;  // No store can change a copy, so its values stay in registers.
    const int64_t depth = depth_;
    const Operand* const packed = packed_rows_.data() + row * depth;
    const int8_t* const weights = packed_weights_.data();
    for (int64_t column = begin; column < end; column += kBytes) {
      Tile tile;
      tile.start(starts + column * Tile::kCopies,
                 [](const int32_t* table, int r, int v) { return Tile::by_column(table, 0, r, v); });
      tile.template add<kBytes>(packed, weights + column * depth, depth);
      finish(tile, row, column);
    }
  }

  int64_t rows_, columns_, depth_, panels_;  // A panel is sixteen columns of weights.
  Buffer<Operand> packed_rows_;
  Buffer<int8_t> packed_weights_;
};

}  // namespace kernels
