// Vectors of sixteen bytes, and memory for packed operands.
#pragma once

#include "../shared/arithmetic.hpp"
#include "../shared/parallel.hpp"

namespace kernels {

constexpr int kBytes = 16;
using Bytes = Vector<int8_t, kBytes>;

// As many 32-bit values as narrow to one vector of bytes.
constexpr int kWideVectors = kBytes / kLanes;
using WideInts = std::array<Ints, kWideVectors>;

// The kernels compute on signed bytes. This takes 128 from an unsigned byte, or gives it back.
inline Bytes flip_sign(Bytes bytes) { return bytes ^ INT8_MIN; }

// Reads sixteen bytes, or those that lie before `end`.
inline Bytes load_before(const int8_t* from, const int8_t* end) {
  if (KERNELS_RARELY(end - from < kBytes)) {
    int8_t few[kBytes] = {};
    std::memcpy(few, from, std::max<ptrdiff_t>(end - from, 0));
    return load<kBytes>(few);
  }
  return load<kBytes>(from);
}

// Writes the first `count` bytes. A count of sixteen or more means all.
KERNELS_INLINE inline void store_bytes(int8_t* to, Bytes bytes, int64_t count) {
  if (__builtin_expect(count >= kBytes, true)) return store<kBytes>(to, bytes);
  const auto words = (Vector<uint64_t, 2>)bytes;
  uint64_t word = words[0];
  if (count & 8) std::memcpy(to, &word, 8), to += 8, word = words[1];
  if (count & 4) std::memcpy(to, &word, 4), to += 4, word >>= 32;
  if (count & 2) std::memcpy(to, &word, 2), to += 2, word >>= 16;
  if (count & 1) std::memcpy(to, &word, 1);
}

// Saturates each value to a byte. The values must fit in 16 bits.
KERNELS_INLINE inline Bytes to_bytes(const WideInts& v) {
#if defined(__aarch64__)
  const auto half = [](Ints a, Ints b) { return vuzp1q_s16((int16x8_t)a, (int16x8_t)b); };
  return vqmovn_high_s16(vqmovn_s16(half(v[0], v[1])), half(v[2], v[3]));
#elif defined(KERNELS_AVX2)
  const __m256i all = _mm256_packs_epi32((__m256i)v[0], (__m256i)v[1]);
  const __m128i bytes = _mm_packs_epi16(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
  return (Bytes)_mm_shuffle_epi32(bytes, 0b11'01'10'00);
#else
  const auto half = [](Ints a, Ints b) { return _mm_packs_epi32((__m128i)a, (__m128i)b); };
  return (Bytes)_mm_packs_epi16(half(v[0], v[1]), half(v[2], v[3]));
#endif
}

// The floats from 2^23 to 2^24 are whole numbers with consecutive bit patterns. So for an integer i of at most 2^22
// either way, the bits of kWholeFloat + i are kWholeFloatBits + i, and an addition does the work of a conversion.
constexpr float kWholeFloat = 0x1.8p23f;
constexpr int32_t kWholeFloatBits = 0x4B400000;

// Zeroed elements that start on a cache line, with a line to spare for vectors that run over the end.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(int64_t size) : storage_(1, size + kCacheLineOf<T>) {}

  T* data() const { return storage_[0]; }

 private:
  ScratchOf<T> storage_;
};

}  // namespace kernels
