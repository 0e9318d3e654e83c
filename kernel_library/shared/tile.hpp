// The heart of every matrix product: a tile of the result that stays in registers while the depth goes by.
#pragma once

#include "panels.hpp"
#include "registers.hpp"

namespace kernels {

// Six rows of a panel take three quarters of the registers, 12 of 16 or 24 of 32, and leave the rest for the operands.
constexpr int kTileRows = 6;

// Row i starts at data + offsets[i].
template <class T>
struct RowsOf {
  T* data = nullptr;
  const int32_t* offsets = nullptr;

  T* operator[](int64_t row) const { return data + offsets[row]; }
};

// c = alpha * a * b + beta * addend. Element (i, k) of `a` is a[i][steps[k]]: it is read where it lies, since its
// elements are loaded one at a time anyway.
struct Multiplication {
  int64_t rows = 0;
  RowsOf<const float> a;
  const int32_t* steps = nullptr;
  Panels b;
  RowsOf<float> c;
  RowsOf<const float> addend;  // May be absent, or c itself.
  bool addend_per_row = false;
  float alpha = 1, beta = 1;
  // What the caller will need next. It is fetched at an even pace, while the arithmetic leaves the memory idle.
  const float* upcoming = nullptr;
  int64_t upcoming_size = 0;
};

struct Prefetcher {
  uintptr_t address, step;

  KERNELS_INLINE void advance() { __builtin_prefetch(reinterpret_cast<const void*>(address += step), 0, 2); }
};

// Finishes a tile that hangs over the result's last column.
__attribute__((noinline)) inline void finish_edge(const Multiplication& m, int64_t row, int rows, int64_t column,
                                                  const Floats* sums, int vectors) {
  const int columns = m.b.columns - column;
  for (int r = 0; r < rows; ++r, sums += vectors) {
    float* c = m.c[row + r] + column;
    const float* addend = m.addend.data ? m.addend[row + r] : nullptr;
    for (int i = 0; i < columns; i += kLanes) {
      Floats sum = sums[i / kLanes];
      if (addend) sum += m.beta * (m.addend_per_row ? splat(*addend) : load(addend + column + i, columns - i));
      store(c + i, sum, columns - i);
    }
  }
}

// Makes `count` tiles of Rows x Vectors, side by side. One that is wider than a panel reads several.
template <int Rows, int Vectors>
__attribute__((noinline)) void multiply_tiles(const Multiplication& m, int64_t row, int64_t column, int64_t count,
                                              Prefetcher& prefetcher) {
  const auto for_each_sum = [](auto fn) KERNELS_INLINE {
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) fn(r, v);
    }
  };
  const float* left[Rows];
  const float* addends[Rows];
  float* results[Rows];
  for (int r = 0; r < Rows; ++r) {
    left[r] = m.a[row + r], results[r] = m.c[row + r];
    addends[r] = m.addend.data ? m.addend[row + r] : nullptr;
  }
  const int64_t panel_step = m.b.depth * kPanelWidth;
  Prefetcher ahead = prefetcher;
  for (; count > 0; --count, column += Vectors * kLanes) {
    Floats sums[Rows][Vectors];
    for_each_sum([&](int r, int v) KERNELS_INLINE { sums[r][v] = Floats{}; });
    const float* right = m.b.data + column * m.b.depth;
#pragma GCC unroll 2
    for (const int32_t *step = m.steps, *end = step + m.b.depth; step != end; ++step, right += kPanelWidth) {
      const int64_t k = *step;
      for_each_sum([&](int r, int v) KERNELS_INLINE {
        const Floats factors = load(right + v / kPanelVectors * panel_step + v % kPanelVectors * kLanes);
        if (Rows == kTileRows && r == 3 && v == 0) hold_back_loads();
        sums[r][v] = mul_add(splat(left[r][k]), factors, sums[r][v]);
      });
      if constexpr (Rows > 1) ahead.advance();
    }
    if (m.alpha != 1) for_each_sum([&](int r, int v) KERNELS_INLINE { sums[r][v] *= m.alpha; });
    if (Vectors <= kPanelVectors && column + Vectors * kLanes > m.b.columns) {
      Floats edge[Rows * Vectors];
      for_each_sum([&](int r, int v) KERNELS_INLINE { edge[r * Vectors + v] = sums[r][v]; });
      finish_edge(m, row, Rows, column, edge, Vectors);
      break;
    }
    const auto add = [&](auto term) KERNELS_INLINE {
      for_each_sum([&](int r, int v) KERNELS_INLINE { sums[r][v] = mul_add(splat(m.beta), term(r, v), sums[r][v]); });
    };
    if (addends[0] && m.addend_per_row) {
      add([&](int r, int) KERNELS_INLINE { return splat(*addends[r]); });
    } else if (addends[0]) {
      add([&](int r, int v) KERNELS_INLINE { return load(addends[r] + column + v * kLanes); });
    }
    for_each_sum([&](int r, int v) KERNELS_INLINE { store(results[r] + column + v * kLanes, sums[r][v]); });
  }
  prefetcher = ahead;
}

// Covers all the columns with tiles of one height.
template <int Rows>
void multiply_band(const Multiplication& m, int64_t row, Prefetcher& prefetcher) {
  int64_t column = 0;
  if constexpr (Rows <= kTileRows / 2) {
    // With fewer than eight sums each would wait for its own last step, so a low tile is made wider.
    constexpr int kWide = Rows == 1 ? 8 : 2 * kPanelVectors;
    const int64_t count = m.b.columns / (kWide * kLanes);
    if (count > 0) multiply_tiles<Rows, kWide>(m, row, 0, count, prefetcher);
    column = count * kWide * kLanes;
  }
  const int64_t count = (m.b.columns - column + kPanelWidth / 2 - 1) / kPanelWidth;
  if (count > 0) multiply_tiles<Rows, kPanelVectors>(m, row, column, count, prefetcher);
  column += count * kPanelWidth;
  if (column < m.b.columns) multiply_tiles<Rows, kPanelVectors / 2>(m, row, column, 1, prefetcher);
}

__attribute__((noinline)) inline void multiply(const Multiplication& m) {
  static constexpr decltype(&multiply_band<1>) kBands[kTileRows] = {
      multiply_band<1>, multiply_band<2>, multiply_band<3>, multiply_band<4>, multiply_band<5>, multiply_band<6>};
  const int64_t bands = divide_up(m.rows, kTileRows), steps = bands * divide_up(m.b.columns, kPanelWidth) * m.b.depth;
  Prefetcher prefetcher{reinterpret_cast<uintptr_t>(m.b.data), 0};
  if (m.upcoming && steps > 0) {
    const uintptr_t pace = divide_up(m.upcoming_size * sizeof(float), steps);
    prefetcher = {reinterpret_cast<uintptr_t>(m.upcoming), std::min<uintptr_t>(pace, 64)};
  }
  // Rows are shared evenly: 25 make five bands of five, where four of six would leave a slow band of one.
  const int64_t low = m.rows / std::max<int64_t>(bands, 1), higher = m.rows - low * bands;
  for (int64_t band = 0, row = 0; band < bands; ++band) {
    const int64_t height = low + (band < higher);
    kBands[height - 1](m, row, prefetcher);
    row += height;
  }
}

}  // namespace kernels
