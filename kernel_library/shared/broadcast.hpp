// Applies a function of vectors to N tensors under ONNX's broadcasting.
#pragma once

#include <tuple>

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
    static constexpr int kStep = kCommonLanes<Result, T...>;
    const Run run = [](const void* closure, void* to, int64_t count, const Sources& sources) {
      apply_to_run<kStep, T...>(*static_cast<const Function*>(closure), static_cast<Result*>(to), count, sources,
                                std::index_sequence_for<T...>{});
    };
    cut(op, cost,
        {run,
         &function,
         {reinterpret_cast<char*>(y), sizeof(Result)},
         kStep,
         {Elements<const char>{reinterpret_cast<const char*>(operands), sizeof(T)}...}});
  }

 private:
  static constexpr int64_t kShortRow = 32, kTile = std::max(8, kRealLanes) * kShortRow;

  // What an operand holds for the last two axes.
  enum Layout { kDense, kOneRow, kOneColumn, kOneValue };

  struct Source {
    const void* at;
    bool repeats;  // Whether `at` is one vector that serves the whole run.
  };
  using Sources = std::array<Source, N>;

  // A tensor of any type.
  template <class Byte>
  struct Elements {
    Byte* first;
    int width;

    bool halves() const { return kHalfPrecision && width == 2; }
    Byte* at(int64_t index) const { return first + index * (halves() ? 2 : 4); }

    // Calls fn with the element's address. Integers travel as floats, unchanged.
    template <class Fn>
    KERNELS_INLINE void visit(int64_t index, Fn fn) const {
      halves() ? fn(reinterpret_cast<const Real*>(at(index))) : fn(reinterpret_cast<const float*>(at(index)));
    }
  };

  // Only the innermost loop depends on the function and the types, so the rest is compiled once.
  using Run = void (*)(const void* function, void* y, int64_t count, const Sources&);
  struct Job {
    Run run;
    const void* function;
    Elements<char> y;
    int lanes;
    std::array<Elements<const char>, N> operands;
  };

  template <int Step, class... T, class Function, class Result, size_t... I>
  static void apply_to_run(Function function, Result* y, int64_t count, Sources sources, std::index_sequence<I...>) {
    if constexpr (kNeon) {
      // The usual mixes of dense and repeated operands have loops of their own, which load in pairs, or just once.
      const auto with = [&](auto repeated) KERNELS_INLINE {
        const std::tuple vectors{
            load_lanes<Step>(static_cast<const T*>(sources[I].at), repeated >> I & 1 ? Step : 0)...};
        write_vectors(y, count, [&](int64_t i, auto lanes) KERNELS_INLINE {
          return function(repeated >> I & 1 ? std::get<I>(vectors)
                                            : load_lanes<Step>(static_cast<const T*>(sources[I].at) + i, lanes)...);
        });
      };
      constexpr int kLast = 1 << (N - 1), kAllButFirst = (1 << N) - 2;
      const int repeated = ((sources[I].repeats << I) | ...);
      if (repeated == 0) return with(std::integral_constant<int, 0>{});
      if (repeated == kLast) return with(std::integral_constant<int, kLast>{});
      if (repeated == kAllButFirst) return with(std::integral_constant<int, kAllButFirst>{});
    }
    std::tuple next{static_cast<const T*>(sources[I].at)...};
    const int64_t steps[] = {sources[I].repeats ? 0 : Step...};
    write_vectors(y, count, [&](int64_t, auto lanes) KERNELS_INLINE {
      return function(load_lanes<Step>(std::exchange(std::get<I>(next), std::get<I>(next) + steps[I]), lanes)...);
    });
  }

  // Writes one element to all the lanes that a function can have.
  template <class T>
  KERNELS_INLINE static void spread(const T* value, void* to) {
    for (int i = 0; i < kRealLanes; i += kLanesOf<T>) store(static_cast<T*>(to) + i, repeat(value));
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
    float repeated[N][kRealLanes];
    walk_.for_each_row(begin, end, [&](int64_t position, typename Walk<N>::Offsets at, int64_t count) {
      Sources sources;
      for (int n = 0; n < N; ++n) {
        if (strides[n] == 0) job.operands[n].visit(at[n], [&](auto* value) { spread(value, repeated[n]); });
        sources[n] = strides[n] == 0 ? Source{repeated[n], true} : Source{job.operands[n].at(at[n]), false};
      }
      job.run(job.function, job.y.at(position), count, sources);
    });
  }

  KERNELS_SETUP void plan_tiles(int columns) {
    period_ = std::lcm(columns, kRealLanes);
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
    const int lanes = kHalfPrecision ? job.lanes : kLanes;
    alignas(64) float tiles[N][kTile + kRealLanes];
    for (int64_t row = first_row; row < end_row;) {
      const auto at = walk_.offsets_at(row * columns);
      const int64_t rows = std::min(end_row - row, down.extent - row % down.extent);
      for (int64_t done = 0; done < rows; done += tile_rows_) {
        const int64_t count = std::min(tile_rows_, rows - done);
        Sources sources;
        for (int n = 0; n < N; ++n) {
          job.operands[n].visit(at[n] + done * down.strides[n], [&](auto* first) KERNELS_INLINE {
            auto* tile = reinterpret_cast<std::decay_t<decltype(*first)>*>(tiles[n]);
            const Layout layout = layouts_[n];
            const bool one_vector = layout == kOneValue || (layout == kOneRow && period_ == lanes);
            if (layout == kOneValue) spread(first, tile);
            if (layout == kOneRow && done == 0) repeat_row(first, one_vector ? lanes : count * columns, tile);
            if (layout == kOneColumn) stretch_column(first, columns, count, tile);
            sources[n] = {layout == kDense ? first : tile, one_vector};
          });
        }
        job.run(job.function, job.y.at((row + done) * columns), count * columns, sources);
      }
      row += rows;
    }
  }

  template <class T>
  void repeat_row(const T* row, int count, T* tile) const {
    for (int first = 0; first < std::min(period_, count); first += kLanesOf<T>) {
      Vector<T> part{};
      if constexpr (std::is_same_v<T, float>) {
        part = gather(row, load(column_at_ + first));
      } else {
        for (int lane = 0; lane < kLanesOf<T>; ++lane) part[lane] = row[column_at_[first + lane]];
      }
      for (int i = first; i < count; i += period_) store(tile + i, part);
    }
  }

  // What runs past the end of one row is overwritten by the next.
  template <class T>
  static void stretch_column(const T* column, int columns, int rows, T* tile) {
    for (int r = 0; r < rows; ++r) {
      for (int c = 0; c < columns; c += kLanesOf<T>) store(tile + r * columns + c, repeat(column + r));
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
