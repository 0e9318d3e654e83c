// Exact sums of products of bytes, with i8mm, sdot, plain NEON, AVX2 or SSE2.
#pragma once

#include "../shared/registers.hpp"
#include "bytes.hpp"

namespace kernels {

// x86's one instruction for bytes, pmaddubsw, saturates at 16 bits. So there the operands are widened first.
#ifdef __aarch64__
using Operand = int8_t;
#else
using Operand = int16_t;
#endif
using DotOperands = Vector<Operand>;
constexpr int kLaneDepth = sizeof(int32_t) / sizeof(Operand);  // The products that `dot` adds to each lane.

#ifdef __ARM_FEATURE_MATMUL_INT8
constexpr bool kHasI8mm = true;
#else
constexpr bool kHasI8mm = false;
#endif

// Reads a register of operands, from bytes or from operands.
template <class T>
inline DotOperands load_operands(const T* from) {
  if constexpr (std::is_same_v<T, Operand>) {
    return load(from);
  } else {
#ifdef KERNELS_AVX2
    return (DotOperands)_mm256_cvtepi8_epi16((__m128i)load<kBytes>(from));
#else
    return __builtin_convertvector(load<kLanesOf<Operand> >(from), DotOperands);
#endif
  }
}

// Writes sixteen bytes as operands.
inline void store_operands(Operand* to, Bytes bytes) {
  int8_t each[kBytes];
  std::memcpy(each, &bytes, kBytes);
  for (int i = 0; i < kBytes; i += kLanesOf<Operand>) store(to + i, load_operands(each + i));
}

// The same kLaneDepth operands in every lane.
template <class T>
inline DotOperands repeat_lane(const T* from) {
  return (DotOperands)repeat(reinterpret_cast<const int32_t*>(from));
}

// Keeps a compiler from copying a register that it has loaded from here before. Copies would take the vector units,
// which the products keep busy, and loads do not.
template <class T>
KERNELS_INLINE inline const T* loaded_anew(const T*& from) {
  asm volatile("" : "+r"(from));
  return from;
}

// Adds to each lane the products of the operands in that lane.
KERNELS_INLINE inline Ints dot(Ints sums, DotOperands a, DotOperands b) {
#if defined(__ARM_FEATURE_DOTPROD)
  return vdotq_s32(sums, a, b);
#elif defined(__aarch64__)
  const int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)));
  return sums + vpaddq_s32(low, vpaddlq_s16(vmull_high_s8(a, b)));
#else
#ifdef KERNELS_AVX2
  sums += (Ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#else
  sums += (Ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
#endif
  asm("" : "+x"(sums));  // Or gcc would regroup a long sum, and run out of registers.
  return sums;
#endif
}

// A block of a matrix product's sums, in registers. One step adds kDepth products to each sum. For a step, the rows'
// operands are stored one row after another with kDepth of each together, and so are the columns'.
template <int Rows, int Vectors>
struct DotTile {
  static constexpr int kRows = Rows, kVectors = Vectors, kColumns = Vectors * kLanes;

  // i8mm multiplies two rows by two columns, so a register holds a 2x2 block until `untangle` has sorted them.
  static constexpr bool kTangled = kHasI8mm && Rows % 2 == 0;
  static constexpr int kDepth = kTangled ? 8 : kLaneDepth;
  static constexpr int kColumnRegisters = kTangled ? 2 * Vectors : Vectors;  // Of operands, in one step.

  std::array<std::array<Ints, Vectors>, Rows> sums;

  // A table with a value for each column is laid out as the sums are, so a tangled tile's table has each value twice.
  static constexpr int kCopies = kTangled ? 2 : 1;

  template <class T>
  static void put_by_column(T* table, int64_t column, T value) {
    if constexpr (kTangled) {
      table[column / 2 * 4 + column % 2] = table[column / 2 * 4 + column % 2 + 2] = value;
    } else {
      table[column] = value;
    }
  }

  // The values for sums[r][v], in a tile that starts at `column`.
  template <class T>
  KERNELS_INLINE static Vector<T> by_column(const T* table, int64_t column, int r, int v) {
    return load(table + (column + v * kLanes) * kCopies + r % kCopies * kLanes);
  }

  // Calls fn(r, v) for each register.
  template <class Fn>
  KERNELS_INLINE static void for_each(Fn fn) {
    unroll<Rows * Vectors>([&](int i) KERNELS_INLINE { fn(i / Vectors, i % Vectors); });
  }

  // Sets each sums[r][v] to value(table, r, v).
  template <class T, class Value>
  KERNELS_INLINE void start(const T* table, Value value) {
    for_each([&](int r, int v) KERNELS_INLINE { sums[r][v] = value(loaded_anew(table), r, v); });
  }

  // The step of number Step after `rows`. column(i) gives the columns' i-th register of operands.
  template <int Step, class Column>
  KERNELS_INLINE void add_step(const Operand* rows, Column column) {
    std::array<DotOperands, kColumnRegisters> columns;
    unroll<kColumnRegisters>([&](int i) KERNELS_INLINE { columns[i] = column(i); });
    unroll<Rows>([&](auto row) KERNELS_INLINE {
      constexpr int r = decltype(row)::value, kPlace = (Step * Rows + r) * kDepth;
      unroll<Vectors>([&](int v) KERNELS_INLINE {
#ifdef __ARM_FEATURE_DOTPROD
        const DotOperands several = load(rows + kPlace / kBytes * kBytes);
#ifdef __ARM_FEATURE_MATMUL_INT8
        if constexpr (kTangled) {
          sums[r][v] = vmmlaq_s32(sums[r][v], several, columns[2 * v + r % 2]);
          return;
        }
#endif
        sums[r][v] = vdotq_laneq_s32(sums[r][v], columns[v], several, kPlace % kBytes / kLaneDepth);
#else
        sums[r][v] = dot(sums[r][v], columns[v], repeat_lane(rows + kPlace));
#endif
      });
    });
  }

  // All the steps of a depth, which is a multiple of Stride. The columns may be the first of ColumnsStored.
  template <int Stride, int ColumnsStored = kColumns, class T>
  KERNELS_INLINE void add(const Operand* rows, const T* columns, int64_t depth) {
    const Operand* const end = rows + depth * Rows;
    do {
      unroll<Stride / kDepth>([&](auto step) KERNELS_INLINE {
        add_step<decltype(step)::value>(rows, [=](int i) KERNELS_INLINE {
          return load_operands(columns + step * ColumnsStored * kDepth + i * kLanesOf<Operand>);
        });
        hold_back_loads();
      });
      rows += Rows * Stride, columns += ColumnsStored * Stride;
    } while (rows != end);
  }

  // Afterwards values[r][v] holds row r, and the v-th vector of columns.
  template <class V>
  KERNELS_INLINE static void untangle(std::array<std::array<V, Vectors>, Rows>& values) {
    if constexpr (kTangled) {
      for_each([&](int r, int v) KERNELS_INLINE {
        if (r % 2) return;
        const V left = values[r][v], right = values[r + 1][v];
        values[r][v] = shuffle<0, 1, 4, 5>(left, right);
        values[r + 1][v] = shuffle<2, 3, 6, 7>(left, right);
      });
    }
  }
};

// Where an operand lies among lines (rows or columns) that are packed for a tile `width` lines wide.
constexpr int64_t packed_place(int64_t line, int64_t k, int64_t width, int64_t step_depth, int64_t depth) {
  return line / width * width * depth + k / step_depth * width * step_depth + line % width * step_depth +
         k % step_depth;
}

// Writes sixteen operands of one of a tile's rows. `to` is the place of the first.
template <class Tile, class T>
KERNELS_INLINE inline void store_row(T* to, Bytes bytes) {
  constexpr int kDepth = Tile::kDepth;
  using Piece = std::conditional_t<kDepth * sizeof(T) == 8, uint64_t, uint32_t>;
  T row[kBytes];
  if constexpr (sizeof(T) == 1) {
    store<kBytes>(row, bytes);
  } else {
    store_operands(row, bytes);
  }
  if constexpr (Tile::kRows == 1) {
    std::memcpy(to, row, sizeof row);
  } else {
    unroll<kBytes / kDepth>(
        [&](int i) KERNELS_INLINE { std::memcpy(to + i * Tile::kRows * kDepth, row + i * kDepth, sizeof(Piece)); });
  }
}

// Packed operands of this many bytes stay in the L1 cache while the other side's pass through.
constexpr int64_t kResidentBytes = 24 * 1024;

}  // namespace kernels
