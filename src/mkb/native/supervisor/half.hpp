// Converts halves by their bits, since the supervisor of an emulator runs on CPUs and compilers that have no such type.
#pragma once

#include <cstdint>
#include <cstring>

namespace mkb::half {

template <class To, class From>
To same_bits(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

inline float widen(uint16_t half) {
  const uint32_t magnitude = (half & 0x7FFFu) << 13, sign = (half & 0x8000u) << 16;
  // Multiplying moves the exponent to a float's bias, and normalises a subnormal.
  const uint32_t finite = same_bits<uint32_t>(same_bits<float>(magnitude) * 0x1p112f);
  return same_bits<float>(sign | (magnitude >= 0x7C00u << 13 ? magnitude | 0x7F800000 : finite));
}

// Rounds to the nearest half, and a tie to the even one.
inline uint16_t narrow(float value) {
  constexpr uint32_t kInfinity = 0x7F800000, kOverflow = (127 + 16) << 23, kLeastNormal = (127 - 14) << 23;
  const uint32_t bits = same_bits<uint32_t>(value), magnitude = bits & 0x7FFFFFFF;
  const uint32_t normal = (magnitude - ((127 - 15) << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  // A float of 0.5 has the step of a subnormal half, so adding it does the rounding.
  const uint32_t subnormal = same_bits<uint32_t>(same_bits<float>(magnitude) + 0.5f) - same_bits<uint32_t>(0.5f);
  const uint32_t beyond = magnitude > kInfinity ? 0x7E00 : 0x7C00;
  return (bits >> 16 & 0x8000) | (magnitude >= kOverflow ? beyond : magnitude < kLeastNormal ? subnormal : normal);
}

}  // namespace mkb::half
