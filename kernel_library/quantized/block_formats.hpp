// How block-quantized weights are stored, and how a chunk of them is added to a tile.
#pragma once

#include "dot.hpp"

namespace kernels {

// Depth is taken in chunks, and each block is padded to whole chunks.
constexpr int64_t kChunk = 32;

// Weights of eight bits.
template <int Rows, int Vectors>
struct ByteFormat : DotTile<Rows, Vectors> {
  using Tile = DotTile<Rows, Vectors>;
  using Row = Operand;
  static constexpr int kChunkBytes = kChunk * Tile::kColumns;
  static constexpr int kWeightFactor = 1, kRowOffset = 0;  // What the products have, beyond the true values.

  static void put(int8_t* chunk, int column, int k, int8_t weight) {
    chunk[packed_place(column, k, Tile::kColumns, Tile::kDepth, kChunk)] = weight;
  }

  KERNELS_INLINE void add_chunk(const Row* rows, const int8_t* chunk) {
    this->template add<kChunk>(rows, chunk, kChunk);
  }
};

// Stores the weights of an even step in the low halves of bytes, and those of the next step in the high halves.
inline void put_nibble(int8_t* chunk, int columns, int step_depth, int column, int k, int8_t weight) {
  const int step = k / step_depth;
  chunk[(step / 2 * columns + column) * step_depth + k % step_depth] |= (weight & 15) << step % 2 * 4;
}

#ifdef KERNELS_AVX2
// Weights of four bits are small enough for pmaddubsw: a chunk's products with unsigned bytes add up within 16 bits.
template <int Rows, int Vectors>
struct NibbleFormat : DotTile<Rows, Vectors> {
  using Tile = DotTile<Rows, Vectors>;
  using Row = int8_t;
  static constexpr int kDepth = 4, kChunkBytes = kChunk * Tile::kColumns / 2;
  static constexpr int kWeightFactor = 1, kRowOffset = 128;

  static void put(int8_t* chunk, int column, int k, int8_t weight) {
    put_nibble(chunk, Tile::kColumns, kDepth, column, k, weight);
  }

  KERNELS_INLINE void add_chunk(const Row* rows, const int8_t* chunk) {
    const __m256i values =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1));
    __m256i partial[Rows][Vectors] = {};
    unroll<kChunk / kDepth>([&](int step) KERNELS_INLINE {
      __m256i weights[Vectors];
      unroll<Vectors>([&](int v) KERNELS_INLINE {
        const __m256i both = (__m256i)load(chunk + (step / 2 * Vectors + v) * sizeof both);
        weights[v] = _mm256_shuffle_epi8(values, (step % 2 ? _mm256_srli_epi16(both, 4) : both) & _mm256_set1_epi8(15));
      });
      Tile::for_each([&](int r, int v) KERNELS_INLINE {
        const __m256i row = (__m256i)repeat_lane(rows + (step * Rows + r) * kDepth);
        __m256i sum = _mm256_add_epi16(partial[r][v], _mm256_maddubs_epi16(row, weights[v]));
        asm("" : "+x"(sum));  // As in `dot`.
        partial[r][v] = sum;
      });
    });
    Tile::for_each([&](int r, int v) KERNELS_INLINE {
      this->sums[r][v] = dot(this->sums[r][v], (DotOperands)partial[r][v], splat<Operand>(1));
    });
  }
};
#else
// Weights of four bits. In the high half of a byte, a weight has its sign without more work, and is 16 times too large.
template <int Rows, int Vectors>
struct NibbleFormat : DotTile<Rows, Vectors> {
  using Tile = DotTile<Rows, Vectors>;
  using Row = Operand;
  static constexpr int kChunkBytes = kChunk * Tile::kColumns / 2;
  static constexpr int kWeightFactor = 16, kRowOffset = 0;

  static void put(int8_t* chunk, int column, int k, int8_t weight) {
    put_nibble(chunk, Tile::kColumns, Tile::kDepth, column, k, weight);
  }

  KERNELS_INLINE void add_chunk(const Row* rows, const int8_t* chunk) {
    constexpr int kSpare = 8 * sizeof(Operand) - 8;
    unroll<kChunk / Tile::kDepth>([&](auto step) KERNELS_INLINE {
      this->template add_step<decltype(step)::value>(rows, [=](int i) KERNELS_INLINE {
        const DotOperands both = load_operands(chunk + (step / 2 * Tile::kColumnRegisters + i) * kLanesOf<Operand>);
        return step % 2 ? both & -16 : both << (kSpare + 4) >> kSpare;
      });
      if (step % 2) hold_back_loads();
    });
  }
};
#endif

}  // namespace kernels
