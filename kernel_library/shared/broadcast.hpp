// Applies a function of vectors to N tensors under ONNX's broadcasting.
#pragma once

#include "parallel.hpp"
#include "stream.hpp"
#include "walk.hpp"

namespace kernels {

// Cuts the result into runs, along which each operand is either consecutive or one repeated vector.
template <int N>
class Broadcast {
 public:
  Broadcast() = default;

  KERNELS_SETUP Broadcast(const Shape& result, const std::array<Shape, N>& operands) : size_(volume(result)) {
    std::array<Shape, N> strides;
    for (int n = 0; n < N; ++n) strides[n] = broadcast_strides(operands[n], result);
    walk_ = {result, strides};
    const int64_t columns = walk_.row().extent;
    tiled_ = 0 < columns && columns <= kShortRow && walk_.axes().size() > 1;
    if (tiled_) plan_tiles(columns);
  }

  // y = function(operands...), where an element costs `cost` additions. Lanes past a tail may hold anything.
  template <class Result, class Function, class... T>
  void apply(const mkb::Op& op, int64_t cost, Function function, Result* y, const T*... operands) const {
    const Run run = [](const void* closure, void* to, int64_t count, const Sources& sources) {
      apply_to_run<T...>(*static_cast<const Function*>(closure), static_cast<Result*>(to), count, sources,
                         std::index_sequence_for<T...>{});
    };
    cut(op, cost, {run, &function, reinterpret_cast<float*>(y), {reinterpret_cast<const float*>(operands)...}});
  }

 private:
  static constexpr int64_t kShortRow = 32, kTile = 8 * kShortRow;

  // What an operand holds for the last two axes.
  enum Layout { kDense, kOneRow, kOneColumn, kOneValue };

  struct Source {
    const float* at;  // Integers travel as floats, unchanged.
    int64_t step;     // From one vector to the next: kLanes, or 0.

    const float* next() { return std::exchange(at, at + step); }
  };
  using Sources = std::array<Source, N>;

  // Only the innermost loop depends on the function and the types, so the rest is compiled once.
  using Run = void (*)(const void* function, void* y, int64_t count, const Sources&);
  struct Job {
    Run run;
    const void* function;
    float* y;
    std::array<const float*, N> operands;
  };

  template <class... T, class Function, class Result, size_t... I>
  static void apply_to_run(Function function, Result* y, int64_t count, Sources sources, std::index_sequence<I...>) {
    write_vectors(y, count, [&](int64_t, auto lanes) KERNELS_INLINE {
      return function(load(reinterpret_cast<const T*>(sources[I].next()), lanes)...);
    });
  }

  void cut(const mkb::Op& op, int64_t cost, const Job& job) const {
    const int64_t columns = walk_.row().extent;
    if (size_ == 0) return;
    if (tiled_) {
      parallel_ranges(op, size_ / columns, cost * columns,
                      [&](int64_t begin, int64_t end, int) { by_tiles(job, begin, end); });
    } else {
      parallel_spans(op, size_, cost, [&](int64_t begin, int64_t end) { by_rows(job, begin, end); });
    }
  }

  void by_rows(const Job& job, int64_t begin, int64_t end) const {
    const auto strides = walk_.row().strides;
    float repeated[N][kLanes];
    walk_.for_each_row(begin, end, [&](int64_t position, typename Walk<N>::Offsets at, int64_t count) {
      Sources sources;
      for (int n = 0; n < N; ++n) {
        const float* first = job.operands[n] + at[n];
        if (strides[n] == 0) store(repeated[n], repeat(first));
        sources[n] = strides[n] == 0 ? Source{repeated[n], 0} : Source{first, kLanes};
      }
      job.run(job.function, job.y + position, count, sources);
    });
  }

  KERNELS_SETUP void plan_tiles(int columns) {
    period_ = std::lcm(columns, kLanes);
    for (int i = 0; i < period_; ++i) column_at_[i] = i % columns;
    bool needs_room = false;
    for (int n = 0; n < N; ++n) {
      const bool across = walk_.row().strides[n] != 0, down = walk_.axes().end()[-2].strides[n] != 0;
      layouts_[n] = across ? (down ? kDense : kOneRow) : (down ? kOneColumn : kOneValue);
      needs_room = needs_room || layouts_[n] == kOneColumn || (layouts_[n] == kOneRow && period_ > kLanes);
    }
    tile_rows_ = needs_room ? kTile / period_ * period_ / columns : size_;
  }

  // Short rows would leave lanes idle, so several make one run, for which broadcast operands are written out.
  void by_tiles(const Job& job, int64_t first_row, int64_t end_row) const {
    const int64_t columns = walk_.row().extent;
    const auto& down = walk_.axes().end()[-2];
    alignas(64) float tiles[N][kTile + kLanes];
    for (int64_t row = first_row; row < end_row;) {
      const auto at = walk_.offsets_at(row * columns);
      const int64_t rows = std::min(end_row - row, down.extent - row % down.extent);
      for (int64_t done = 0; done < rows; done += tile_rows_) {
        const int64_t count = std::min(tile_rows_, rows - done);
        Sources sources;
        for (int n = 0; n < N; ++n) {
          const float* first = job.operands[n] + at[n] + done * down.strides[n];
          const Layout layout = layouts_[n];
          const bool one_vector = layout == kOneValue || (layout == kOneRow && period_ == kLanes);
          if (layout == kOneValue) store(tiles[n], repeat(first));
          if (layout == kOneRow && done == 0) repeat_row(first, one_vector ? kLanes : count * columns, tiles[n]);
          if (layout == kOneColumn) stretch_column(first, columns, count, tiles[n]);
          sources[n] = {layout == kDense ? first : tiles[n], one_vector ? 0 : kLanes};
        }
        job.run(job.function, job.y + (row + done) * columns, count * columns, sources);
      }
      row += rows;
    }
  }

  void repeat_row(const float* row, int count, float* tile) const {
    for (int first = 0; first < std::min(period_, count); first += kLanes) {
      const Floats part = gather(row, load(column_at_ + first));
      for (int i = first; i < count; i += period_) store(tile + i, part);
    }
  }

  // What runs past the end of one row is overwritten by the next.
  static void stretch_column(const float* column, int columns, int rows, float* tile) {
    for (int r = 0; r < rows; ++r) {
      for (int c = 0; c < columns; c += kLanes) store(tile + r * columns + c, repeat(column + r));
    }
  }

  int64_t size_ = 0;
  Walk<N> walk_;

  bool tiled_ = false;
  std::array<Layout, N> layouts_{};
  int64_t tile_rows_ = 0;
  int period_ = 0;  // After this many elements, rows and vectors start together again.
  int32_t column_at_[kTile] = {};
};

}  // namespace kernels
