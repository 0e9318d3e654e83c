// What a call wrote, and how far two calls on the same inputs disagree.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "protocol/worker_config.hpp"
#include "supervisor/half.hpp"

namespace mkb {

struct Tolerance {
  float relative, absolute;

  static Tolerance read(Reader& in) { return {in.real(), in.real()}; }
};

struct Output {
  Element element;
  std::string bytes;

  bool operator==(const Output& other) const { return bytes == other.bytes; }

  size_t size() const { return bytes.size() / element.bytes; }

  template <class Bits>
  Bits at(size_t i) const {
    Bits value;
    std::memcpy(&value, bytes.data() + i * sizeof value, sizeof value);
    return value;
  }
};

using Outputs = std::vector<Output>;

inline float as_float(uint32_t bits) { return half::same_bits<float>(bits); }
inline float as_float(uint16_t bits) { return half::widen(bits); }

// Estimates the median of the finite, non-zero magnitudes, which is what the judge's tolerance rests on.
template <class Bits>
float typical_size(const Output& output) {
  constexpr size_t kSamples = 251;
  std::vector<float> sizes;
  for (size_t i = 0; i < output.size(); i += output.size() / kSamples | 1) {
    const float value = as_float(output.at<Bits>(i));
    if (std::isfinite(value) && value != 0) sizes.push_back(std::fabs(value));
  }
  if (sizes.empty()) return 0;
  std::nth_element(sizes.begin(), sizes.begin() + sizes.size() / 2, sizes.end());
  return sizes[sizes.size() / 2];
}

// Counts the floats that are further apart than twice the tolerance, so that not both can be right.
template <class Bits>
int64_t floats_apart(const Output& a, const Output& b, Tolerance tolerance) {
  const float scale = typical_size<Bits>(b);
  const Bits unwritten = a.element.unwritten;
  uint32_t count = 0;
  for (size_t i = 0, size = a.size(); i < size; ++i) {  // Without branches, so that it is vectorised.
    const float x = as_float(a.at<Bits>(i)), y = as_float(b.at<Bits>(i));
    const bool close = std::fabs(x - y) < 2 * (tolerance.relative * (std::fabs(y) + scale) + tolerance.absolute);
    const bool both_nan = (x != x) & (y != y) & (a.at<Bits>(i) != unwritten);
    count += (a.at<Bits>(i) != b.at<Bits>(i)) & !(close | both_nan | (x == y));
  }
  return count;
}

// Counts the bytes that differ by more than `levels`, whether they are signed or not.
inline int64_t bytes_apart(const Output& a, const Output& b, uint8_t levels) {
  uint32_t count = 0;
  for (size_t i = 0; i < a.bytes.size(); ++i) count += uint8_t(a.bytes[i] - b.bytes[i] + levels) > 2 * levels;
  return count;
}

inline int64_t elements_apart(const Output& a, const Output& b, Tolerance tolerance) {
  if (!a.element.is_float) return bytes_apart(a, b, a.element.bytes == 1 ? 2 * int(tolerance.absolute) : 0);
  return a.element.bytes == 2 ? floats_apart<uint16_t>(a, b, tolerance) : floats_apart<uint32_t>(a, b, tolerance);
}

// Returns how far two calls disagree. The result decides only which call the judge gets to see.
inline int64_t disagreement(const Outputs& ours, const Outputs& theirs, Tolerance tolerance) {
  int64_t total = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    if (!(ours[i] == theirs[i])) total += elements_apart(ours[i], theirs[i], tolerance);
  }
  return total;
}

}  // namespace mkb
