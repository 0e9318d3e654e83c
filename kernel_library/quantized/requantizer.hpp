// Turns a quantized layer's sums into its output's bytes.
#pragma once

#include "dot.hpp"
#include "qdq.hpp"

namespace kernels {

// The three words that describe an output channel: what its sums start from, its scale, and what is added after that.
enum Term { kStart, kMultiplier, kAddend };
constexpr std::array kTerms{kStart, kMultiplier, kAddend};

class Requantizer {
 public:
  KERNELS_SETUP explicit Requantizer(const QdqLayer& layer)
      : is_unsigned_(layer.out.is_unsigned), fixed_point_(suits_fixed_point(layer)) {}

  // In fixed point the multiplier is a 31-bit fraction, and there is no addend. Otherwise both are the bits of floats.
  KERNELS_SETUP int32_t term(Term term, const QdqLayer& layer, int64_t channel) const {
    const double scale = layer.scales[channel], bias = layer.bias[channel], zero_point = layer.out.zero_point;
    if (fixed_point_) return std::lround(term == kStart ? bias + zero_point / scale : std::ldexp(scale, 31));
    if (term == kStart) return std::lround(bias);
    return ((Ints)splat<float>(term == kMultiplier ? scale : zero_point + (bias - std::round(bias)) * scale))[0];
  }

  KERNELS_INLINE Bytes operator()(WideInts sums, Ints multiplier, Ints addend) const {
    return in_output_type<1>({with_scaling<Bytes>([&](auto scale) KERNELS_INLINE {
      unroll<kWideVectors>([&](int v) KERNELS_INLINE { sums[v] = scale(sums[v], multiplier, addend); });
      return to_bytes(sums);
    })})[0];
  }

  // Each of a tile's rows. terms(term, r, v) gives the words for tile.sums[r][v].
  template <class Tile, class Terms>
  KERNELS_INLINE std::array<Bytes, Tile::kRows> rows(const Tile& tile, Terms terms) const {
    using Rows = std::array<Bytes, Tile::kRows>;
    Rows rows = with_scaling<Rows>([&](auto scale) KERNELS_INLINE {
      Rows narrowed;
      unroll<Tile::kRows>([&](int row) KERNELS_INLINE {
        WideInts scaled{};
        unroll<kWideVectors>([&](int i) KERNELS_INLINE {
          // Of two tangled rows, one takes the first eight columns of both, and the other takes the rest.
          const int r = Tile::kTangled ? row / 2 * 2 + i % 2 : row, v = Tile::kTangled ? row % 2 * 2 + i / 2 : i;
          if (v < Tile::kVectors) scaled[i] = scale(tile.sums[r][v], terms(kMultiplier, r, v), terms(kAddend, r, v));
        });
        narrowed[row] = to_bytes(scaled);
      });
      return narrowed;
    });
    if constexpr (Tile::kTangled) {  // Bytes take a quarter of the shuffles that the sums would.
      unroll<Tile::kRows / 2>([&](int pair) KERNELS_INLINE {
        const auto left = (Vector<int16_t, 8>)rows[2 * pair], right = (Vector<int16_t, 8>)rows[2 * pair + 1];
        rows[2 * pair] = (Bytes)shuffle<0, 2, 4, 6, 8, 10, 12, 14>(left, right);
        rows[2 * pair + 1] = (Bytes)shuffle<1, 3, 5, 7, 9, 11, 13, 15>(left, right);
      });
    }
    return in_output_type<Tile::kRows>(rows);
  }

 private:
  // Returns fn(scale), where scale(sums, multipliers, addends) gives rounded levels. So a whole tile takes one branch.
  template <class Result, class Fn>
  KERNELS_INLINE Result with_scaling(Fn fn) const {
#ifdef __aarch64__
    if (__builtin_expect(fixed_point_, true)) {
      return fn([](Ints sums, Ints multipliers, Ints) KERNELS_INLINE { return vqrdmulhq_s32(sums, multipliers); });
    }
#endif
    return fn([](Ints sums, Ints multipliers, Ints addends) KERNELS_INLINE {
      const Floats value = min(splat(INT8_MAX + 1.f), mul_add(to_floats(sums), (Floats)multipliers, (Floats)addends));
#if defined(__aarch64__)
      return vcvtnq_s32_f32(max(splat<float>(INT8_MIN), value));
#elif defined(KERNELS_AVX2)  // What is too low to convert becomes INT32_MIN, and x86 narrows with saturation.
      return (Ints)_mm256_cvtps_epi32(value);
#else
      return (Ints)_mm_cvtps_epi32(value);
#endif
    });
  }

  template <int N>
  KERNELS_INLINE std::array<Bytes, N> in_output_type(std::array<Bytes, N> all) const {
    if (KERNELS_RARELY(is_unsigned_)) {
      asm volatile("");  // Keeps the branch, as a select would take the vector units.
      unroll<N>([&](int i) KERNELS_INLINE { all[i] = flip_sign(all[i]); });
    }
    return all;
  }

  // Arm scales and rounds in one instruction, with the zero point as part of the sum. That needs scales that are small
  // enough to place the zero point, and large enough to be held in 31 bits, each to within 1/64 of a level. `to_bytes`
  // then needs results within 16 bits, whatever the input.
  static bool suits_fixed_point(const QdqLayer& layer) {
    for (int64_t c = 0; c < layer.weights.channels; ++c) {
      const double scale = layer.scales[c];
      double most = std::abs(layer.bias[c]) + 128 / scale;
      for (int64_t k = 0; k < layer.weights.depth; ++k) most += 128 * std::abs(layer.weights.of(c)[k]);
      if (!(0x1p-19 <= scale && scale <= 0x1p-5 && most * scale < INT16_MAX && most < INT32_MAX)) return false;
    }
    return kNeon;
  }

  bool is_unsigned_, fixed_point_;
};

}  // namespace kernels
