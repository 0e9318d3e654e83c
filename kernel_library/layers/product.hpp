// The product of rows that are read in place with a packed matrix, on one thread.
#pragma once

#include "caches.hpp"
#include "epilogue.hpp"
#include "packed_weights.hpp"

namespace kernels::layers {

// The rows of a tile. With a panel's vectors, they leave just enough registers for the operands.
constexpr int kBandRows = kNeon ? 5 : 6;

constexpr int kStepsPerFetch = 4;  // Steps of the depth between one prefetch and the next.

// A run of neighbouring elements in a row of the left operand.
struct Segment {
  int64_t offset, length;
};

// result = epilogue((left * right + bias) * scale)
struct RowProduct {
  const Real* left = nullptr;
  int64_t left_stride = 0;
  // The parts of each row, whose lengths add up to at most the depth. Without any, a row is one run.
  const Segment* segments = nullptr;
  int64_t segment_count = 0;
  PackedMatrix right;
  int64_t bias_stride = 0;  // From row to row, for sums that go on from an earlier product's.
  Real* result = nullptr;
  int64_t result_stride = 0;
  Epilogue epilogue;
  int64_t longest_sum = kLongestSum;  // The most terms that are added up in one run, at fp16.
  // What the caller will need next. x86 fetches it at an even pace, while the arithmetic leaves the memory idle.
  const Real* upcoming = nullptr;
  int64_t upcoming_size = 0;
};

// The work for tiles of one shape: `bands` bands, each across `panels` panels.
struct TileRun {
  const Segment *segments, *segments_end;
  int64_t longest_sum, row, bands, panel, panels;
  uintptr_t ahead, pace;  // The address to prefetch, and the bytes that it moves each time.
};

// Finishes a tile that hangs over the result's last column.
__attribute__((noinline)) inline void finish_edge(const RowProduct& p, int64_t row, int rows, int64_t column,
                                                  const Reals* sums, int vectors) {
  const Epilogue& e = p.epilogue;
#pragma GCC unroll 1
  for (const int64_t end = row + rows; row < end; ++row) {
#pragma GCC unroll 1
    for (int64_t at = column; at < column + vectors * kRealLanes; at += kRealLanes) {
      const int lanes = p.right.columns - at;
      const Reals operand = e.combine ? load(e.operand + row * e.operand_stride + at, lanes) : Reals{};
      Reals sum = *sums++;
      if (p.right.scale) sum *= load(p.right.scale + at);
      if (e.combine == Epilogue::AddBefore) sum += operand;
      if (e.activation.kind) sum = e.activation(sum);
      if (e.combine == Epilogue::AddAfter) sum += operand;
      if (e.combine == Epilogue::Multiply) sum *= operand;
      store(p.result + row * p.result_stride + at, sum, lanes);
    }
  }
}

// A part of the result that stays in registers while the depth goes by.
template <int Rows, int Vectors>
class ProductTile {
 public:
  __attribute__((noinline)) static void make(const RowProduct& p, TileRun& run) {
    alignas(64) static constexpr Real kZeros[kWidth] = {};
    const int64_t first = run.panel * kPanelColumns, end = first + run.panels * kWidth;
    for (int64_t row = run.row; row < run.row + run.bands * Rows; row += Rows) {
      for (int64_t column = first; column < end; column += kWidth) {
        const Real* bias = p.right.bias ? p.right.bias + row * p.bias_stride + column : kZeros;
        Sums sums;
        KERNELS_UNROLL for (int r = 0; r < Rows; ++r, keep_in_register(bias += p.bias_stride)) {
          KERNELS_UNROLL for (int v = 0; v < Vectors; ++v) sums[r * Vectors + v] = load(bias + v * kRealLanes);
        }
        accumulate(p.left + row * p.left_stride, p.left_stride, p.right.data + column * p.right.depth, run, sums);
        finish(p, row, column, sums);
      }
    }
  }

 private:
  static constexpr int kSums = Rows * Vectors, kWidth = Vectors * kRealLanes;
  using Sums = Reals[kSums];  // Row by row.

  // Sums of halves are set aside before they grow too long.
  KERNELS_INLINE static void accumulate(const Real* left, int64_t stride, const Real* right, TileRun& run, Sums& sums) {
    [[maybe_unused]] Sums earlier;
    [[maybe_unused]] int64_t room = run.longest_sum;
    [[maybe_unused]] bool any_earlier = false;
    for (const Segment* segment = run.segments; segment != run.segments_end; ++segment) {
      if constexpr (!kHalfPrecision) {
        add_run(left + segment->offset, stride, segment->length, right, run, sums);
        continue;
      }
      for (int64_t done = 0, length; done < segment->length; done += length, room -= length) {
        length = std::min(segment->length - done, run.longest_sum);
        if (length > room) {
          if (any_earlier) add_earlier(earlier, sums);
          KERNELS_UNROLL for (int i = 0; i < kSums; ++i) earlier[i] = sums[i], sums[i] = Reals{};
          any_earlier = true, room = run.longest_sum;
        }
        add_run(left + segment->offset + done, stride, length, right, run, sums);
      }
    }
    if (kHalfPrecision && any_earlier) add_earlier(earlier, sums);
  }

  KERNELS_INLINE static void add_earlier(const Reals* earlier, Sums& sums) {
    load_again(earlier);  // Keeps them in memory.
    KERNELS_UNROLL for (int i = 0; i < kSums; ++i) sums[i] += earlier[i];
  }

#ifdef __aarch64__
  // NEON multiplies by a lane, so one load from a row serves a step for each lane from Lane on.
  template <int Lane>
  KERNELS_INLINE static void add_steps(const Reals (&factors)[Rows], const Real*& right, Sums& sums) {
    Reals line[Vectors];
    load_vectors<Vectors>(right, line);
    keep_in_register(right += kWidth);
    KERNELS_UNROLL for (int i = 0; i < kSums; ++i) {
      sums[i] = mul_add_lane<Lane>(line[i % Vectors], factors[i / Vectors], sums[i]);
    }
    hold_back_loads();
    if constexpr (Lane != kAnyLane && Lane + 1 < kRealLanes) add_steps<Lane + 1>(factors, right, sums);
  }

  KERNELS_INLINE static void add_run(const Real* left, int64_t stride, uint64_t length, const Real*& right, TileRun&,
                                     Sums& sums) {
    const Real* rows[Rows];
    Reals factors[Rows];
    KERNELS_UNROLL for (int r = 0; r < Rows; ++r) rows[r] = left + r * stride;
    for (const Real* end = left + length / kRealLanes * kRealLanes; rows[0] != end;) {
      KERNELS_UNROLL for (int r = 0; r < Rows; ++r) factors[r] = load(rows[r]), keep_in_register(rows[r] += kRealLanes);
      add_steps<0>(factors, right, sums);
    }
#pragma GCC unroll 1
    for (uint64_t k = 0; k < length % kRealLanes; ++k) {
      KERNELS_UNROLL for (int r = 0; r < Rows; ++r) factors[r] = splat(rows[r][k]);
      add_steps<kAnyLane>(factors, right, sums);
    }
  }
#else
  static void fetch(uintptr_t address) { __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2); }

  // Each pointer serves three rows, as an address can add a multiple of the stride.
  KERNELS_INLINE static void add_step(const Real* const (&triples)[2], int64_t stride, int k, const Real* right,
                                      Sums& sums) {
    Reals line[Vectors];
    KERNELS_UNROLL for (int v = 0; v < Vectors; ++v) line[v] = load(right + k * kWidth + v * kRealLanes);
    KERNELS_UNROLL for (int r = 0; r < Rows; ++r) {
      const Reals factor = splat(triples[r / 3][r % 3 * stride + k]);
      KERNELS_UNROLL for (int v = 0; v < Vectors; ++v) mul_add_in_place(factor, line[v], sums[r * Vectors + v]);
    }
  }

  KERNELS_INLINE static void add_run(const Real* left, int64_t stride, uint64_t length, const Real*& right,
                                     TileRun& run, Sums& sums) {
    const Real* triples[2] = {left, Rows > 3 ? left + 3 * stride : left};
    const auto advance = [&](int steps) KERNELS_INLINE {
      KERNELS_UNROLL for (int i = 0; 3 * i < Rows; ++i) keep_in_register(triples[i] += steps);
      right += steps * kWidth;
    };
    // With too few sums each would wait for its own last step, so odd steps have sums of their own.
    constexpr bool kTwoSets = kSums <= 6;
    Sums odd = {};
    uintptr_t ahead = run.ahead;
    const uintptr_t pace = run.pace;
    const Real* const end = right + length / kStepsPerFetch * kStepsPerFetch * kWidth;
    while (right != end) {
      KERNELS_UNROLL for (int k = 0; k < kStepsPerFetch; ++k) {
        add_step(triples, stride, k, right, kTwoSets && k % 2 ? odd : sums);
      }
      advance(kStepsPerFetch);
      fetch(ahead += pace);
      if (KERNELS_RARELY(pace > 64)) fetch(ahead - 64);
    }
    KERNELS_UNROLL for (int i = 0; i < kSums * kTwoSets; ++i) sums[i] += odd[i];
    run.ahead = ahead;
#pragma GCC unroll 1
    for (uint64_t k = 0; k < length % kStepsPerFetch; ++k) add_step(triples, stride, 0, right, sums), advance(1);
  }
#endif

  template <class Combine>
  KERNELS_INLINE static void combine(const Epilogue& e, int64_t row, int64_t column, Sums& sums, Combine with) {
    const Real* operand = e.operand + row * e.operand_stride + column;
    KERNELS_UNROLL for (int r = 0; r < Rows; ++r, keep_in_register(operand += e.operand_stride)) {
      KERNELS_UNROLL for (int v = 0; v < Vectors; ++v) with(sums[r * Vectors + v], load(operand + v * kRealLanes));
    }
  }

  KERNELS_INLINE static void finish(const RowProduct& p, int64_t row, int64_t column, Sums& sums) {
    const Epilogue& e = p.epilogue;
    const auto add = [](Reals& sum, Reals operand) KERNELS_INLINE { sum += operand; };
    Sums spilled;
    if (KERNELS_RARELY(column + kWidth > p.right.columns)) {
      KERNELS_UNROLL for (int i = 0; i < kSums; ++i) spilled[i] = sums[i];
      return finish_edge(p, row, Rows, column, spilled, Vectors);
    }
    if (const Real* scale = p.right.scale) {
      KERNELS_UNROLL for (int i = 0; i < kSums; ++i) sums[i] *= load(scale + column + i % Vectors * kRealLanes);
    }
    if (e.combine == Epilogue::AddBefore) combine(e, row, column, sums, add);
    if (e.activation.kind == Activation::Clamp) {
      const Reals low = reals(e.activation.a), high = reals(e.activation.b);
      KERNELS_UNROLL for (int i = 0; i < kSums; ++i) sums[i] = max(low, sums[i]);
      if (e.activation.b != kInfinity) {
        KERNELS_UNROLL for (int i = 0; i < kSums; ++i) sums[i] = min(high, sums[i]);
      }
    } else if (e.activation.kind != Activation::None) {
      KERNELS_UNROLL for (int i = 0; i < kSums; ++i) spilled[i] = sums[i];
      e.activation.on_vectors(reinterpret_cast<Real*>(spilled), reinterpret_cast<Real*>(spilled), kSums);
      KERNELS_UNROLL for (int i = 0; i < kSums; ++i) sums[i] = spilled[i];
    }
    if (e.combine == Epilogue::AddAfter) combine(e, row, column, sums, add);
    if (e.combine == Epilogue::Multiply) {
      combine(e, row, column, sums, [](Reals& sum, Reals operand) KERNELS_INLINE { sum *= operand; });
    }
    const int64_t stride = p.result_stride;
    Real* result = p.result + row * stride + column;
    KERNELS_UNROLL for (int r = 0; r < Rows; ++r, keep_in_register(result += stride)) {
      KERNELS_UNROLL for (int v = 0; v < Vectors; ++v) store(result + v * kRealLanes, sums[r * Vectors + v]);
    }
  }
};

template <int... I>
constexpr auto tile_table(std::integer_sequence<int, I...>) {
  return std::array{ProductTile<I / kVectorsPerPanel + 1, I % kVectorsPerPanel + 1>::make...};
}

// Makes the rows [row, row_end) in the columns of the panels [panel, panel_end). Each band of rows crosses all of those
// panels, so they should fit the second-level cache.
__attribute__((noinline)) inline void multiply(const RowProduct& p, int64_t row, int64_t row_end, int64_t panel,
                                               int64_t panel_end) {
  static constexpr auto kTiles = tile_table(std::make_integer_sequence<int, kBandRows * kVectorsPerPanel>{});
  if (row >= row_end || panel >= panel_end) return;
  const Segment whole{0, p.right.depth};
  TileRun run;
  run.longest_sum = p.longest_sum;
  run.segments = p.segments ? p.segments : &whole;
  run.segments_end = run.segments + (p.segments ? p.segment_count : 1);
  // Rows are shared evenly: 25 make five bands of five, where four of six would leave a slow band of one.
  const int64_t rows = row_end - row, bands = divide_up(rows, kBandRows), low = rows / bands,
                higher = rows - low * bands;
  run.ahead = reinterpret_cast<uintptr_t>(p.upcoming ? p.upcoming : p.right.data), run.pace = 0;
  if (!kNeon && p.upcoming && bands > 1) {  // One band reads at the memory's pace anyway.
    const int64_t fetches = 1 + bands * (panel_end - panel) * (p.right.depth / kStepsPerFetch);
    run.pace = std::min<int64_t>(divide_up(p.upcoming_size * sizeof(Real), fetches), 128);
  }
  const int last_vectors = p.right.width(panel_end - 1) / kRealLanes;
  const int64_t narrow = panel_end - (last_vectors < kVectorsPerPanel);
  const auto make = [&](int64_t first_row, int64_t count, int height) {
    run.row = first_row, run.bands = count;
    const auto* tiles = &kTiles[(height - 1) * kVectorsPerPanel];
    if (panel < narrow) run.panel = panel, run.panels = narrow - panel, tiles[kVectorsPerPanel - 1](p, run);
    if (narrow < panel_end) run.panel = narrow, run.panels = 1, tiles[last_vectors - 1](p, run);
  };
  // A narrow panel reads the rows again, so they are taken in parts that stay in the cache.
  const int64_t part = narrow < panel_end ? 8 : bands;
  for (int64_t band = 0, count; band < bands; band += count) {
    const int height = low + (band < higher);
    count = std::min(part, (band < higher ? higher : bands) - band);
    make(row, count, height);
    row += count * height;
  }
}

// Makes the first `rows` rows, in every column.
inline void multiply(const RowProduct& p, int64_t rows) { multiply(p, 0, rows, 0, p.right.panels()); }

}  // namespace kernels::layers
