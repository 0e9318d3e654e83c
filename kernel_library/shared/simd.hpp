// One vocabulary of vectors for AVX2, AVX-512, NEON and plain x86-64. Arithmetic, comparisons and `?:` come from the
// compiler's vector extensions; intrinsics appear only where those would give slower code.
#pragma once

#include "halves.hpp"
#include "vector.hpp"

namespace kernels {

// kLanes elements as floats, whether floats or halves are stored. `lanes` is AllLanes or a count, as for load.
template <class Lanes = AllLanes>
inline Floats load_floats(const float* from, Lanes lanes = {}) {
  return load(from, lanes);
}

template <class Lanes = AllLanes>
inline void store_floats(float* to, Floats value, Lanes lanes = {}) {
  store(to, value, lanes);
}

// A vector of `Lane`, which is the stored type, or float where halves are stored.
template <class Lane, class T, class Lanes = AllLanes>
inline Vector<Lane> load_as(const T* from, Lanes lanes = {}) {
  if constexpr (std::is_same_v<Lane, T>) {
    return load(from, lanes);
  } else {
    return load_floats(from, lanes);
  }
}

template <class T, class V, class Lanes = AllLanes>
inline void store_as(T* to, V value, Lanes lanes = {}) {
  if constexpr (std::is_same_v<V, Vector<T>>) {
    store(to, value, lanes);
  } else {
    store_floats(to, value, lanes);
  }
}

// a * b + c
inline Floats mul_add(Floats a, Floats b, Floats c) {
#if defined(KERNELS_AVX512)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(KERNELS_AVX2)
  return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;
#endif
}

inline Ints mul_add(Ints a, Ints b, Ints c) { return a * b + c; }

// max and min keep a NaN in `value`. What a NaN in `bound` gives depends on the processor.
inline Floats max(Floats bound, Floats value) {
#if defined(KERNELS_AVX512)
  return _mm512_maskz_max_ps(kEveryLane, bound, value);
#elif defined(KERNELS_AVX2)
  return _mm256_max_ps(bound, value);
#elif defined(__aarch64__)
  return vmaxq_f32(bound, value);
#else
  return bound > value ? bound : value;
#endif
}

inline Floats min(Floats bound, Floats value) {
#if defined(KERNELS_AVX512)
  return _mm512_maskz_min_ps(kEveryLane, bound, value);
#elif defined(KERNELS_AVX2)
  return _mm256_min_ps(bound, value);
#elif defined(__aarch64__)
  return vminq_f32(bound, value);
#else
  return bound < value ? bound : value;
#endif
}

inline Floats clamp(Floats value, float low, float high) { return min(splat(high), max(splat(low), value)); }

#ifdef __aarch64__
inline Floats abs(Floats value) { return vabsq_f32(value); }
inline Floats copy_sign(Floats magnitude, Floats sign) { return vbslq_f32(vdupq_n_u32(1u << 31), sign, magnitude); }
#else
inline Floats abs(Floats value) { return (Floats)((Ints)value & INT32_MAX); }

inline Floats copy_sign(Floats magnitude, Floats sign) {
  return (Floats)((Ints)abs(magnitude) | ((Ints)sign & INT32_MIN));
}
#endif

// Combines the lanes with each other, and leaves the result in every lane.
template <class V, class Combine>
inline V across_lanes(V v, Combine combine) {
  if constexpr (kLanesOf<ElementOf<V>> == 16) {
    v = combine(v, spaced_lanes<8, 1>(v, v));
    v = combine(v, spaced_lanes<4, 1>(v, v));
    v = combine(v, shuffle<2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13>(v));
    return combine(v, shuffle<1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14>(v));
  } else if constexpr (kLanesOf<ElementOf<V>> == 8) {
    v = combine(v, shuffle<4, 5, 6, 7, 0, 1, 2, 3>(v));
    v = combine(v, shuffle<2, 3, 0, 1, 6, 7, 4, 5>(v));
    return combine(v, shuffle<1, 0, 3, 2, 5, 4, 7, 6>(v));
  } else {
    v = combine(v, shuffle<2, 3, 0, 1>(v));
    return combine(v, shuffle<1, 0, 3, 2>(v));
  }
}

// Combines the groups of four lanes with each other, and leaves the result in the first.
template <class Combine>
inline Floats across_quads(Floats v, [[maybe_unused]] Combine combine) {
  if constexpr (kLanes > 8) v = combine(v, spaced_lanes<8, 1>(v, v));
  if constexpr (kLanes > 4) v = combine(v, spaced_lanes<4, 1>(v, v));
  return v;
}

// Whether a comparison held in any lane.
inline bool any(Ints mask) {
#if defined(KERNELS_AVX512)
  return _mm512_movepi32_mask((__m512i)mask) != 0;
#elif defined(KERNELS_AVX2)
  return _mm256_movemask_ps((__m256)mask) != 0;
#elif defined(__aarch64__)
  return vminvq_s32(mask) != 0;
#else
  return (mask[0] | mask[1] | mask[2] | mask[3]) != 0;
#endif
}

inline Floats gather(const float* base, Ints offsets) {
#if defined(KERNELS_AVX512)
  return _mm512_mask_i32gather_ps(Floats{}, kEveryLane, (__m512i)offsets, base, sizeof(float));
#elif defined(KERNELS_AVX2)
  return _mm256_i32gather_ps(base, (__m256i)offsets, sizeof(float));
#else
  return Floats{base[offsets[0]], base[offsets[1]], base[offsets[2]], base[offsets[3]]};
#endif
}

// from[0], from[2], from[4] ... The second load starts one early, so that it ends on the last element wanted.
inline Floats load_even(const float* from) {
  const Floats low = load(from), high = load(from + kLanes - 1);
#if defined(KERNELS_AVX512)
  return shuffle<0, 2, 4, 6, 8, 10, 12, 14, 17, 19, 21, 23, 25, 27, 29, 31>(low, high);
#elif defined(KERNELS_AVX2)
  return (Floats)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(low, high, 0b11'01'10'00), 0b11'01'10'00);
#else
  return shuffle<0, 2, 5, 7>(low, high);
#endif
}

// Writes even[0], odd[0], even[1], odd[1] ...
inline void store_interleaved(float* to, Floats even, Floats odd) {
#if defined(KERNELS_AVX512)
  store(to, shuffle<0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23>(even, odd));
  store(to + kLanes, shuffle<8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31>(even, odd));
#elif defined(KERNELS_AVX2)
  store(to, shuffle<0, 8, 1, 9, 2, 10, 3, 11>(even, odd));
  store(to + kLanes, shuffle<4, 12, 5, 13, 6, 14, 7, 15>(even, odd));
#else
  store(to, shuffle<0, 4, 1, 5>(even, odd));
  store(to + kLanes, shuffle<2, 6, 3, 7>(even, odd));
#endif
}

// A block of kLanes rows and four columns is held as one Quad for each row, or as one vector for each column.
using Quad = Vector<float, 4>;
using Columns = std::array<Floats, 4>;

// Transposes four vectors as 4x4 blocks. x86 does several blocks side by side, as its cheap shuffles stay in 128 bits.
KERNELS_INLINE inline Columns transpose_quads(const Columns& v) {
#if defined(KERNELS_AVX512)
  const auto low = [](Floats a, Floats b) { return _mm512_maskz_unpacklo_ps(kEveryLane, a, b); };
  const auto high = [](Floats a, Floats b) { return _mm512_maskz_unpackhi_ps(kEveryLane, a, b); };
  const Floats low02 = low(v[0], v[2]), high02 = high(v[0], v[2]), low13 = low(v[1], v[3]), high13 = high(v[1], v[3]);
  return {low(low02, low13), high(low02, low13), low(high02, high13), high(high02, high13)};
#elif defined(KERNELS_AVX2)
  const Floats low01 = _mm256_unpacklo_ps(v[0], v[1]), high01 = _mm256_unpackhi_ps(v[0], v[1]);
  const Floats low23 = _mm256_unpacklo_ps(v[2], v[3]), high23 = _mm256_unpackhi_ps(v[2], v[3]);
  return {_mm256_shuffle_ps(low01, low23, 0x44), _mm256_shuffle_ps(low01, low23, 0xee),
          _mm256_shuffle_ps(high01, high23, 0x44), _mm256_shuffle_ps(high01, high23, 0xee)};
#else
  const auto low = [](Floats a, Floats b) { return shuffle<0, 4, 1, 5>(a, b); };
  const auto high = [](Floats a, Floats b) { return shuffle<2, 6, 3, 7>(a, b); };
  const Floats low02 = low(v[0], v[2]), high02 = high(v[0], v[2]), low13 = low(v[1], v[3]), high13 = high(v[1], v[3]);
  return {low(low02, low13), high(low02, low13), low(high02, high13), high(high02, high13)};
#endif
}

// The columns, as floats, of the block whose rows start at row(0) ... row(kLanes - 1).
template <class Row>
KERNELS_INLINE inline Columns load_columns(Row row) {
  Columns rows;
  unroll<4>([&](int i) KERNELS_INLINE {
#if defined(KERNELS_AVX512)
    rows[i] = Floats{};
    unroll<4>([&](int quad) KERNELS_INLINE {
      rows[i] = _mm512_mask_broadcast_f32x4(rows[i], 15 << 4 * quad, load<4>(row(i + 4 * quad)));
    });
#elif defined(KERNELS_AVX2)
    rows[i] = _mm256_set_m128(load<4>(row(i + 4)), load<4>(row(i)));
#else
    rows[i] = load_floats(row(i));
#endif
  });
  return transpose_quads(rows);
}

// As load_columns, for as many rows as a vector has lanes of type `Lane`.
template <class Lane, class Row>
KERNELS_INLINE inline std::array<Vector<Lane>, 4> load_columns_as(Row row) {
#ifdef MKB_FP16
  if constexpr (std::is_same_v<Lane, Half>) {
    return load_half_columns(row);
  } else
#endif
  {
    using Stored = std::decay_t<decltype(*row(0))>;
    using Moved = std::conditional_t<std::is_integral_v<Stored>, float, Stored>;
    const Columns block =
        load_columns([&](int lane) KERNELS_INLINE { return reinterpret_cast<const Moved*>(row(lane)); });
    return {(Vector<Lane>)block[0], (Vector<Lane>)block[1], (Vector<Lane>)block[2], (Vector<Lane>)block[3]};
  }
}

// Calls fn(lane, quad) for each row of a block, in order.
template <class Fn>
KERNELS_INLINE inline void for_each_quad(const Columns& columns, Fn fn) {
  const Columns rows = transpose_quads(columns);
  unroll<kLanes>([&](auto lane) KERNELS_INLINE {
    constexpr int kFirst = decltype(lane)::value / 4 * 4;
    const Floats row = rows[lane % 4];
    fn(lane, shuffle<kFirst, kFirst + 1, kFirst + 2, kFirst + 3>(row));
  });
}

}  // namespace kernels
