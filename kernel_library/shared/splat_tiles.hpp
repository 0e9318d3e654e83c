// Tiles for x86, where a load can put one element of `a` in every lane.
#pragma once

#include "multiplication.hpp"

namespace kernels {

// Six rows of a panel take three quarters of the registers, 12 of 16, and leave the rest for the operands.
constexpr int kTileRows = 6;

// The rows of a multiplication that are made together.
struct Band {
  int height;
  const float *a[kTileRows], *addends[kTileRows];
  float* c[kTileRows];
  float starts[kTileRows];
  bool scales, adds;
  int64_t plain_columns;  // Tiles that go past these are left to finish_edge().
  uintptr_t ahead, pace;  // The address to prefetch, and the bytes that it moves at each step of the depth.
};

// Finishes a tile that hangs over the result's last column, or has a rare kind of addend.
__attribute__((noinline)) inline void finish_edge(const Multiplication& m, const Band& band, int64_t column,
                                                  const Floats* sums, int vectors) {
  const int columns = std::min<int64_t>(m.b.columns - column, vectors * kLanes);
#pragma GCC unroll 1
  for (int r = 0; r < band.height; ++r, sums += vectors) {
    for (int i = 0; i < columns; i += kLanes) {
      Floats sum = sums[i / kLanes];
      const float* addend = band.addends[r];
      if (band.adds) sum += m.beta * (m.addend_per_row ? splat(*addend) : load(addend + column + i, columns - i));
      store(band.c[r] + column + i, sum, columns - i);
    }
  }
}

// Makes `count` tiles of Rows x Vectors, side by side. One that is wider than a panel reads several, and in one that is
// higher than its band the spare rows repeat the last.
template <int Rows, int Vectors>
__attribute__((noinline)) void multiply_tiles(const Multiplication& m, Band& band, int64_t column, int64_t count) {
  const auto for_each_sum = [](auto fn) KERNELS_INLINE {
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Vectors; ++i) fn(i / Vectors, i % Vectors);
  };
  const int64_t panel_step = m.b.depth * kPanelWidth;
  uintptr_t ahead = band.ahead;
  for (const uintptr_t pace = band.pace; count > 0; --count, column += Vectors * kLanes) {
    Floats sums[Rows][Vectors];
    for_each_sum([&](int r, int v) KERNELS_INLINE { sums[r][v] = splat(band.starts[r]); });
    const float* right = m.b.data + column * m.b.depth;
#pragma GCC unroll 2
    for (const int32_t *step = m.steps, *end = step + m.b.depth; step != end; ++step, right += kPanelWidth) {
      const int64_t k = *step;
      for_each_sum([&](int r, int v) KERNELS_INLINE {
        const Floats factors = load(right + v / kPanelVectors * panel_step + v % kPanelVectors * kLanes);
        sums[r][v] = mul_add(splat(band.a[r][k]), factors, sums[r][v]);
      });
      if constexpr (Rows > 1) __builtin_prefetch(reinterpret_cast<const void*>(ahead += pace), 0, 2);
    }
    if (band.scales) for_each_sum([&](int r, int v) KERNELS_INLINE { sums[r][v] *= m.alpha; });
    if (column + Vectors * kLanes > band.plain_columns) {
      Floats edge[Rows * Vectors];
      for_each_sum([&](int r, int v) KERNELS_INLINE { edge[r * Vectors + v] = sums[r][v]; });
      finish_edge(m, band, column, edge, Vectors);
      continue;
    }
    if (band.adds) {
      for_each_sum([&](int r, int v) KERNELS_INLINE {
        sums[r][v] = mul_add(splat(m.beta), load(band.addends[r] + column + v * kLanes), sums[r][v]);
      });
    }
    for_each_sum([&](int r, int v) KERNELS_INLINE { store(band.c[r] + column + v * kLanes, sums[r][v]); });
  }
  band.ahead = ahead;
}

// With too few sums each would wait for its own last step. So low tiles are made wider while there is room, and after
// that, spare rows cost nothing.
inline void multiply_band(const Multiplication& m, Band& band) {
  int64_t column = 0;
  const auto cover = [&](auto tiles, int vectors, int64_t overhang) KERNELS_INLINE {
    const int64_t count = (m.b.columns - column + overhang) / (vectors * kLanes);
    if (count > 0) tiles(m, band, column, count), column += count * vectors * kLanes;
  };
  constexpr int kFull = kPanelVectors, kHalf = kFull / 2;
  if (band.height == 1) cover(multiply_tiles<1, 8>, 8, 0);
  if (band.height == 2) cover(multiply_tiles<2, 2 * kFull>, 2 * kFull, 0);
  static constexpr decltype(&multiply_tiles<1, 8>) kTiles[] = {multiply_tiles<3, kFull>, multiply_tiles<4, kFull>,
                                                               multiply_tiles<5, kFull>, multiply_tiles<6, kFull>};
  cover(kTiles[std::max(band.height, 3) - 3], kFull, kHalf * kLanes - 1);
  cover(multiply_tiles<kTileRows, kHalf>, kHalf, kHalf * kLanes - 1);
}

__attribute__((noinline)) inline void multiply(const Multiplication& m) {
  const int64_t bands = divide_up(m.rows, kTileRows), steps = bands * divide_up(m.b.columns, kPanelWidth) * m.b.depth;
  const bool biased = m.starts_from_addend();
  Band band;
  band.scales = m.alpha != 1;
  band.adds = m.addend.data && !biased;
  band.plain_columns = band.adds && m.addend_per_row ? 0 : m.b.columns;
  band.ahead = reinterpret_cast<uintptr_t>(m.upcoming ? m.upcoming : m.b.data);
  band.pace = m.upcoming && steps > 0 ? std::min<int64_t>(divide_up(m.upcoming_size * sizeof(float), steps), 64) : 0;
  // Rows are shared evenly: 25 make five bands of five, where four of six would leave a slow band of one.
  const int64_t low = bands > 1 ? m.rows / bands : m.rows, higher = m.rows - low * bands;
  for (int64_t index = 0, first = 0; index < bands; ++index, first += band.height) {
    band.height = low + (index < higher);
    for (int r = 0; r < kTileRows; ++r) {
      const int64_t row = first + std::min(r, band.height - 1);
      band.a[r] = m.a[row], band.c[r] = m.c[row];
      band.addends[r] = m.addend.data ? m.addend[row] : nullptr;
      band.starts[r] = biased ? *band.addends[r] : 0;
    }
    multiply_band(m, band);
  }
}

}  // namespace kernels
