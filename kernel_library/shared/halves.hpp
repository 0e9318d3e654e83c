// The operations of simd.hpp for vectors of eight halves, and the ways between halves and floats. Only fp16 has them.
#pragma once

#include "vector.hpp"

#ifdef MKB_FP16
namespace kernels {

using mkb::Half;
using Halves = Vector<Half>;
using Shorts = Vector<int16_t>;  // What a comparison of halves gives.

inline Floats widen_low(Halves value) { return vcvt_f32_f16(vget_low_f16((float16x8_t)value)); }
inline Floats widen_high(Halves value) { return vcvt_high_f32_f16((float16x8_t)value); }
inline Halves narrow(Floats low, Floats high) { return (Halves)vcvt_high_f16_f32(vcvt_f16_f32(low), high); }

inline Floats load_floats(const Half* from, AllLanes = {}) { return vcvt_f32_f16((float16x4_t)load<4>(from)); }

inline Floats load_floats(const Half* from, int count) {
  return count >= kLanes ? load_floats(from) : widen_low(load(from, count));
}

inline void store_floats(Half* to, Floats value, AllLanes = {}) { store<4>(to, (Vector<Half, 4>)vcvt_f16_f32(value)); }

inline void store_floats(Half* to, Floats value, int count) {
  count >= kLanes ? store_floats(to, value) : store(to, narrow(value, value), count);
}

inline Floats gather(const Half* base, Ints offsets) {
  return vcvt_f32_f16(float16x4_t{base[offsets[0]], base[offsets[1]], base[offsets[2]], base[offsets[3]]});
}

inline Halves mul_add(Halves a, Halves b, Halves c) {
  return (Halves)vfmaq_f16((float16x8_t)c, (float16x8_t)a, (float16x8_t)b);
}

inline Halves max(Halves a, Halves b) { return (Halves)vmaxq_f16((float16x8_t)a, (float16x8_t)b); }
inline Halves min(Halves a, Halves b) { return (Halves)vminq_f16((float16x8_t)a, (float16x8_t)b); }
inline Halves clamp(Halves value, float low, float high) {
  return min(splat<Half>(high), max(splat<Half>(low), value));
}
inline Halves abs(Halves value) { return (Halves)vabsq_f16((float16x8_t)value); }

inline Halves copy_sign(Halves magnitude, Halves sign) {
  return (Halves)vbslq_f16(vdupq_n_u16(0x8000), (float16x8_t)sign, (float16x8_t)magnitude);
}

inline Shorts less(Halves a, Halves b) { return (Shorts)vcltq_f16((float16x8_t)a, (float16x8_t)b); }
inline Shorts less_equal(Halves a, Halves b) { return (Shorts)vcleq_f16((float16x8_t)a, (float16x8_t)b); }
inline Shorts equal(Halves a, Halves b) { return (Shorts)vceqq_f16((float16x8_t)a, (float16x8_t)b); }
inline bool any(Shorts mask) { return vmaxvq_u32((uint32x4_t)mask) != 0; }

inline Halves load_even(const Half* from) {
  const Halves later = load(from + 7);
  return shuffle<0, 2, 4, 6, 8, 10, 12, 14>(load(from), shuffle<1, 2, 3, 4, 5, 6, 7, 0>(later));
}

inline void store_interleaved(Half* to, Halves even, Halves odd) {
  store(to, shuffle<0, 8, 1, 9, 2, 10, 3, 11>(even, odd));
  store(to + 8, shuffle<4, 12, 5, 13, 6, 14, 7, 15>(even, odd));
}

// The four columns of the block whose eight rows start at row(0) ... row(7).
template <class Row>
KERNELS_INLINE inline std::array<Halves, 4> load_half_columns(Row row) {
  Ints pairs[4];
  unroll<4>([&](int i) KERNELS_INLINE {
    const auto read = [&](int r)
                          KERNELS_INLINE { return (Halves)vcombine_s16((int16x4_t)load<4>(row(r)), int16x4_t{}); };
    pairs[i] = (Ints)shuffle<0, 8, 1, 9, 2, 10, 3, 11>(read(2 * i), read(2 * i + 1));
  });
  using Words = Vector<int64_t>;
  const Words a = (Words)shuffle<0, 4, 1, 5>(pairs[0], pairs[1]), b = (Words)shuffle<0, 4, 1, 5>(pairs[2], pairs[3]);
  const Words c = (Words)shuffle<2, 6, 3, 7>(pairs[0], pairs[1]), d = (Words)shuffle<2, 6, 3, 7>(pairs[2], pairs[3]);
  return {(Halves)vzip1q_s64(a, b), (Halves)vzip2q_s64(a, b), (Halves)vzip1q_s64(c, d), (Halves)vzip2q_s64(c, d)};
}

}  // namespace kernels
#endif
