// Applies a function of vectors to N tensors under ONNX's broadcasting.
#pragma once

#include "parallel.hpp"
#include "simd.hpp"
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

  struct Source {
    const float* at;  // Integers travel as floats, unchanged.
    int64_t step;     // From one vector to the next: kLanes, or 0.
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
    for_each_vector(count, [&](int64_t i, auto lanes) KERNELS_INLINE {
      store(y + i, function(load(reinterpret_cast<const T*>(sources[I].at), lanes)...), lanes);
      ((sources[I].at += sources[I].step), ...);
    });
  }

  void cut(const mkb::Op& op, int64_t cost, const Job& job) const {
    const int64_t columns = walk_.row().extent;
    if (size_ == 0) return;
    if (columns <= kShortRow && walk_.axes().size() > 1) {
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

  // Short rows would leave lanes idle, so several make one run, for which broadcast operands are written out.
  void by_tiles(const Job& job, int64_t first_row, int64_t end_row) const {
    const auto &across = walk_.row(), &down = walk_.axes().end()[-2];
    const int64_t columns = across.extent, tile_rows = kTile / columns / kLanes * kLanes;
    alignas(64) float tiles[N][kTile + kLanes];
    for (int64_t row = first_row; row < end_row;) {
      const auto at = walk_.offsets_at(row * columns);
      const int64_t rows = std::min(end_row - row, down.extent - row % down.extent);
      for (int64_t done = 0; done < rows; done += tile_rows) {
        const int64_t count = std::min(tile_rows, rows - done);
        Sources sources;
        for (int n = 0; n < N; ++n) {
          const float* first = job.operands[n] + at[n] + done * down.strides[n];
          const bool dense = across.strides[n] != 0 && down.strides[n] != 0;
          if (down.strides[n] == 0) {
            if (done == 0) repeat_row(first, across.strides[n], columns, count, tiles[n]);
          } else if (!dense) {
            stretch_column(first, columns, count, tiles[n]);
          }
          sources[n] = {dense ? first : tiles[n], kLanes};
        }
        job.run(job.function, job.y + (row + done) * columns, count * columns, sources);
      }
      row += rows;
    }
  }

  // Both of these write whole vectors. What runs past the end of one row is overwritten by the next.
  static void repeat_row(const float* row, int64_t stride, int columns, int rows, float* tile) {
    const int period = std::min(rows, kLanes) * columns;
    for (int first = 0; first < period; first += columns) {
      for (int c = 0; c < columns; c += kLanes)
        store(tile + first + c, stride ? load(row + c, columns - c) : repeat(row));
    }
    for (int c = 0; c < period && period < rows * columns; c += kLanes) {
      const Floats part = load(tile + c);
      for (int i = period + c; i < rows * columns; i += period) store(tile + i, part);
    }
  }

  static void stretch_column(const float* column, int columns, int rows, float* tile) {
    for (int r = 0; r < rows; ++r) {
      for (int c = 0; c < columns; c += kLanes) store(tile + r * columns + c, repeat(column + r));
    }
  }

  int64_t size_ = 0;
  Walk<N> walk_;
};

}  // namespace kernels
