// Tiles for NEON, which can multiply a vector by one lane of another. So one load of `a` serves several steps.
#pragma once

#include "multiplication.hpp"

namespace kernels {

// Five rows of a panel take 20 registers, their parts of `a` five, and a row of the panel four. A sixth row would leave
// no room to load that row with one instruction.
constexpr int kTileRows = 5;

// Finishes a tile that hangs over the result's last column, or has a rare kind of addend.
__attribute__((noinline)) inline void finish_edge(const Multiplication& m, int64_t row, int rows, int64_t column,
                                                  const Reals* sums, int vectors) {
  const int columns = std::min<int64_t>(m.b.columns - column, vectors * kRealLanes);
  const bool adds = m.addend.data && !m.starts_from_addend();
#pragma GCC unroll 1
  for (const int64_t end = row + rows; row < end; ++row, sums += vectors) {
    Real* c = m.c[row] + column;
#pragma GCC unroll 1
    for (int i = 0; i < columns; i += kRealLanes) {
      Reals sum = sums[i / kRealLanes];
      if (m.alpha != 1) sum = scaled(sum, m.alpha);
      if (adds) {
        const Real* addend = m.addend[row];
        sum += scaled(m.addend_per_row ? splat(*addend) : load(addend + column + i, columns - i), m.beta);
      }
      store(c + i, sum, columns - i);
    }
  }
}

template <int Rows, int Vectors>
class Tile {
 public:
  // Makes `bands` bands of `count` tiles each. A tile that is wider than a panel reads several.
  __attribute__((noinline)) static void make(const Multiplication& m, int64_t row, int64_t bands, uint64_t first_column,
                                             int64_t count) {
    const bool biased = m.starts_from_addend(), adds = m.addend.data && !biased, scales = m.alpha != 1;
    const bool rare = m.addend_per_row || (kHalfPrecision && Real(m.beta) != m.beta);
    const int64_t plain_columns = adds && rare ? 0 : m.b.columns, end = first_column + count * kWidth;
    const uint64_t in_panel = first_column % kPanelWidth;
    static constexpr Sums kZeros = {};
    Sums biases;
    const Sums* starts = biased ? &biases : &kZeros;
    for (; bands > 0; --bands, row += Rows) {
      const Real *a[Rows], *panel = m.b.data + (first_column - in_panel) * m.b.depth + in_panel;
      Real* c[Rows];
      KERNELS_UNROLL for (int r = 0; r < Rows; ++r) {
        keep_in_register(a[r] = m.a[row + r]);
        c[r] = (m.c.data + first_column) + m.c.offsets[row + r];
      }
      if (biased) {
        KERNELS_UNROLL for (int i = 0; i < kSums; ++i) biases[i] = splat(*m.addend[row + i / Vectors]);
      }
      for (int64_t column = first_column; column < end; column += kWidth) {
        Sums sums;
        load_again(starts);
        KERNELS_UNROLL for (int i = 0; i < kSums; ++i) sums[i] = (*starts)[i];
        accumulate(m, a, panel, sums);
        if (KERNELS_RARELY(column + kWidth > plain_columns)) {
          Sums edge;
          KERNELS_UNROLL for (int i = 0; i < kSums; ++i) edge[i] = sums[i];
          finish_edge(m, row, Rows, column, edge, Vectors);
          continue;
        }
        if (scales) {
          KERNELS_UNROLL for (int i = 0; i < kSums; ++i) sums[i] = scaled(sums[i], m.alpha);
        }
        if (adds) add(m, row, column, sums);
        KERNELS_UNROLL for (int i = 0; i < kSums; ++i) store(c[i / Vectors] + i % Vectors * kRealLanes, sums[i]);
        KERNELS_UNROLL for (int r = 0; r < Rows; ++r) c[r] += kWidth;
      }
    }
  }

 private:
  static constexpr int kSums = Rows * Vectors, kWidth = Vectors * kRealLanes;
  static constexpr int kAbreast = std::min(Vectors, kPanelVectors), kPanels = Vectors / kAbreast;
  using Sums = Reals[kSums];  // Row by row.

  // Adds a step for each lane of `left` from Lane on, or for kAnyLane a single step.
  template <int Lane>
  KERNELS_INLINE static void add_steps(const Reals (&left)[Rows], const Real* (&panels)[kPanels], Sums& sums) {
    KERNELS_UNROLL for (int p = 0; p < kPanels; ++p) {
      Reals right[kAbreast];
      load_vectors<kAbreast>(panels[p], right);
      panels[p] += kPanelWidth;
      if constexpr (kAbreast == kPanelVectors) keep_in_register(panels[p]);
      KERNELS_UNROLL for (int i = 0; i < Rows * kAbreast; ++i) {
        Reals& sum = sums[i / kAbreast * Vectors + p * kAbreast + i % kAbreast];
        sum = mul_add_lane<Lane>(right[i % kAbreast], left[i / kAbreast], sum);
      }
    }
    hold_back_loads();
    if constexpr (Lane != kAnyLane && Lane + 1 < kRealLanes) add_steps<Lane + 1>(left, panels, sums);
  }

  // Leaves `panel` at the next tile's.
  KERNELS_INLINE static void accumulate(const Multiplication& m, const Real* const (&a)[Rows], const Real*& panel,
                                        Sums& sums) {
    const Real* panels[kPanels];
    KERNELS_UNROLL for (int i = 0; i < kPanels; ++i) panels[i] = panel + i * m.b.depth * kPanelWidth;
    const uint64_t run = m.run;
    for (const int32_t *step = m.steps, *last = step + m.b.depth; step != last; step += run) {
      const Real* from[Rows];
      Reals left[Rows];
      KERNELS_UNROLL for (int r = 0; r < Rows; ++r) from[r] = a[r] + *step;
      for (const Real* end = from[0] + run / kRealLanes * kRealLanes; from[0] != end;) {
        KERNELS_UNROLL for (int r = 0; r < Rows; ++r) left[r] = load(from[r]), keep_in_register(from[r] += kRealLanes);
        add_steps<0>(left, panels, sums);
      }
#pragma GCC unroll 1
      for (uint64_t k = 0; k < run % kRealLanes; ++k) {
        KERNELS_UNROLL for (int r = 0; r < Rows; ++r) left[r] = splat(from[r][k]);
        add_steps<kAnyLane>(left, panels, sums);
      }
    }
    panel = panels[kPanels - 1];
  }

  KERNELS_INLINE static void add(const Multiplication& m, int64_t row, int64_t column, Sums& sums) {
    const Reals beta = splat<Real>(m.beta);
    KERNELS_UNROLL for (int r = 0; r < Rows; ++r) {
      const Real* addend = m.addend[row + r] + column;
      keep_in_register(addend);
      KERNELS_UNROLL for (int v = 0; v < Vectors; ++v) {
        sums[r * Vectors + v] = mul_add(beta, load(addend + v * kRealLanes), sums[r * Vectors + v]);
      }
    }
  }
};

// Whole panels, in bands as even as can be: 21 rows make one band of five and four of four.
inline void multiply_panels(const Multiplication& m, int64_t row, int64_t rows, int64_t panels) {
  constexpr int kFull = kPanelVectors;
  static constexpr decltype(&Tile<1, kFull>::make) kByHeight[] = {
      Tile<1, kFull>::make, Tile<2, kFull>::make, Tile<3, kFull>::make, Tile<4, kFull>::make, Tile<5, kFull>::make};
  if (rows == 1) {  // With too few sums, each would wait for its own last step.
    Tile<1, 2 * kFull>::make(m, row, 1, 0, panels / 2);
    if (panels % 2) Tile<1, kFull>::make(m, row, 1, (panels - 1) * kPanelWidth, 1);
    return;
  }
  const int64_t bands = divide_up(rows, kTileRows), low = rows / bands, higher = rows - low * bands;
  if (higher > 0) kByHeight[low](m, row, higher, 0, panels);
  kByHeight[low - 1](m, row + higher * (low + 1), bands - higher, 0, panels);
}

// A part of a panel leaves registers for more rows.
template <int Vectors>
void multiply_strip(const Multiplication& m, int64_t row, int64_t rows, int64_t column) {
  if (rows >= 8) Tile<8, Vectors>::make(m, row, rows / 8, column, 1);
  if (rows % 8 >= 2) Tile<2, Vectors>::make(m, row + rows / 8 * 8, rows % 8 / 2, column, 1);
  if (rows % 2) Tile<1, Vectors>::make(m, row + rows - 1, 1, column, 1);
}

__attribute__((noinline)) inline void multiply(const Multiplication& m) {
  const int64_t vectors = divide_up(m.b.columns, kRealLanes), panels = vectors / kPanelVectors;
  // Strips read `a` again, so it is taken in parts that stay in the cache, and that suit both kinds of tile.
  constexpr int64_t kPart = 8 * kTileRows;
  for (int64_t row = 0, rows; row < m.rows; row += rows) {
    rows = vectors % kPanelVectors != 0 && m.rows - row >= 2 * kPart ? kPart : m.rows - row;
    if (panels > 0) multiply_panels(m, row, rows, panels);
    if (vectors & 2) multiply_strip<2>(m, row, rows, panels * kPanelWidth);
    if (vectors & 1) multiply_strip<1>(m, row, rows, (vectors - 1) * kRealLanes);
  }
}

}  // namespace kernels
