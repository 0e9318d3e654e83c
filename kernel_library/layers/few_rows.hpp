// Products of a few rows with a matrix that is read in place, because packing it would cost more than the product.
#pragma once

#include "../shared/four_dots.hpp"
#include "../shared/shape.hpp"

namespace kernels::layers {

// result = left * right. The rows of `left` are padded with zeros to whole vectors, and those of the result have room
// for whole vectors.
struct FewRows {
  const Real* left;
  int64_t left_stride;
  const Real* right;
  int64_t depth_stride, column_stride;  // One of them is 1.
  int64_t depth, columns;
  Real* result;
  int64_t result_stride;
};

// The sum of each vector's lanes.
KERNELS_INLINE inline void store_four_sums(Real* to, const Reals (&v)[4]) {
#if defined(MKB_FP16)
  const auto pairs = [](Reals a, Reals b) { return (Reals)vpaddq_f16((float16x8_t)a, (float16x8_t)b); };
  const Reals halves = pairs(pairs(v[0], v[1]), pairs(v[2], v[3]));
  store<4>(to, shuffle<0, 1, 2, 3>(pairs(halves, halves)));
#elif defined(__aarch64__)
  store(to, (Reals)vpaddq_f32(vpaddq_f32(v[0], v[1]), vpaddq_f32(v[2], v[3])));
#else
  const Columns turned = transpose_quads({v[0], v[1], v[2], v[3]});
  store_quad(to, fold_to_quad((turned[0] + turned[1]) + (turned[2] + turned[3])));
#endif
}

// For a matrix whose columns are dense. They are taken four at a time.
template <int Rows>
__attribute__((noinline)) void dot_columns(FewRows p) {
  for (int64_t column = 0; column < p.columns; column += 4) {
    const Real* right[4];
    KERNELS_UNROLL for (int c = 0; c < 4; ++c) right[c] =
        p.right + std::min(column + c, p.columns - 1) * p.column_stride;
    Reals sums[Rows][4] = {};
    for_each_vector<Real>(p.depth, [&](int64_t k, auto lanes) KERNELS_INLINE {
      Reals left[Rows];
      KERNELS_UNROLL for (int r = 0; r < Rows; ++r) left[r] = load(p.left + r * p.left_stride + k);
      KERNELS_UNROLL for (int c = 0; c < 4; ++c) {
        Reals factors = load(right[c] + k, lanes);
        if constexpr (Rows > 1) keep_in_register(factors);
        KERNELS_UNROLL for (int r = 0; r < Rows; ++r) sums[r][c] = mul_add(left[r], factors, sums[r][c]);
      }
    });
    KERNELS_UNROLL for (int r = 0; r < Rows; ++r) store_four_sums(p.result + r * p.result_stride + column, sums[r]);
  }
}

// Adds the steps [first, end) of the depth to Vectors vectors of each row.
template <int Rows, int Vectors, class Lanes>
KERNELS_INLINE inline void weigh_strip(const FewRows& p, int64_t first, int64_t end, int64_t column, Lanes lanes) {
  Reals sums[Rows * Vectors] = {};
  const Real* right = p.right + first * p.depth_stride + column;
  for (int64_t k = first; k < end; ++k, right += p.depth_stride) {
    Reals left[Rows];
    KERNELS_UNROLL for (int r = 0; r < Rows; ++r) left[r] = repeat(p.left + r * p.left_stride + k);
    KERNELS_UNROLL for (int v = 0; v < Vectors; ++v) {
      Reals factors = load(right + v * kRealLanes, lanes);
      if constexpr (Rows > 1) keep_in_register(factors);
      KERNELS_UNROLL for (int r = 0; r < Rows; ++r) sums[r * Vectors + v] =
          mul_add(left[r], factors, sums[r * Vectors + v]);
    }
  }
  KERNELS_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
    Real* to = p.result + i / Vectors * p.result_stride + column + i % Vectors * kRealLanes;
    store(to, first > 0 ? sums[i] + load(to) : sums[i]);
  }
}

// For a matrix whose rows are dense. They are taken in parts that stay in the cache, and whose sums suit a half.
template <int Rows>
__attribute__((noinline)) void weigh_rows(FewRows p) {
  constexpr int kWide = Rows == 1 ? 8 : 4;
  constexpr int64_t kPart = kNeon ? 128 : 32;
  for (int64_t first = 0; first == 0 || first < p.depth; first += kPart) {
    const int64_t end = std::min(first + kPart, p.depth);
    int64_t column = 0;
    for (; column + kWide * kRealLanes <= p.columns; column += kWide * kRealLanes) {
      weigh_strip<Rows, kWide>(p, first, end, column, AllLanes{});
    }
    for (; column + 2 * kRealLanes <= p.columns; column += 2 * kRealLanes) {
      weigh_strip<Rows, 2>(p, first, end, column, AllLanes{});
    }
    for (; column < p.columns; column += kRealLanes) {
      weigh_strip<Rows, 1>(p, first, end, column, static_cast<int>(p.columns - column));
    }
  }
}

inline void multiply(FewRows p, int64_t rows) {
  static constexpr void (*kMethods[2][3])(FewRows) = {{dot_columns<1>, dot_columns<2>, dot_columns<3>},
                                                      {weigh_rows<1>, weigh_rows<2>, weigh_rows<3>}};
  for (int64_t height; rows > 0; rows -= height) {
    height = rows == 4 ? 2 : std::min<int64_t>(rows, 3);
    kMethods[p.column_stride == 1][height - 1](p);
    p.left += height * p.left_stride, p.result += height * p.result_stride;
  }
}

}  // namespace kernels::layers
