// What a call wrote, and how far two calls on the same inputs disagree.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "protocol/worker_config.hpp"

namespace mkb {

struct Output {
  Element element;
  std::string bytes;

  bool operator==(const Output& other) const { return bytes == other.bytes; }

  size_t size() const { return bytes.size() / element.bytes; }
  bool holds_floats() const { return element.is_float && element.bytes == sizeof(float); }

  template <class T>
  T at(size_t i) const {
    T value;
    std::memcpy(&value, bytes.data() + i * sizeof value, sizeof value);
    return value;
  }

  // Estimates the median of the finite, non-zero magnitudes, which is what the judge's tolerance rests on.
  float typical_size() const {
    constexpr size_t kSamples = 251;
    std::vector<float> sizes;
    for (size_t i = 0; i < size(); i += size() / kSamples | 1) {
      if (std::isfinite(at<float>(i)) && at<float>(i) != 0) sizes.push_back(std::fabs(at<float>(i)));
    }
    if (sizes.empty()) return 0;
    std::nth_element(sizes.begin(), sizes.begin() + sizes.size() / 2, sizes.end());
    return sizes[sizes.size() / 2];
  }
};

using Outputs = std::vector<Output>;

// Counts the floats that are further apart than twice the tolerance, so that not both can be right.
inline int64_t floats_apart(const Output& a, const Output& b, float tolerance) {
  const float scale = b.typical_size();
  const uint32_t unwritten = a.element.unwritten;
  uint32_t count = 0;
  for (size_t i = 0, size = a.size(); i < size; ++i) {  // Without branches, so that it is vectorised.
    const float x = a.at<float>(i), y = b.at<float>(i);
    const bool close = std::fabs(x - y) < 2 * tolerance * (std::fabs(y) + scale);
    const bool both_nan = (x != x) & (y != y) & (a.at<uint32_t>(i) != unwritten);
    count += (a.at<uint32_t>(i) != b.at<uint32_t>(i)) & !(close | both_nan | (x == y));
  }
  return count;
}

inline int64_t bytes_apart(const Output& a, const Output& b) {
  uint32_t count = 0;
  for (size_t i = 0; i < a.bytes.size(); ++i) count += a.bytes[i] != b.bytes[i];
  return count;
}

// Returns how far two calls disagree. The result decides only which call the judge gets to see.
inline int64_t disagreement(const Outputs& ours, const Outputs& theirs, float tolerance) {
  int64_t total = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    const Output &a = ours[i], &b = theirs[i];
    if (!(a == b)) total += a.holds_floats() ? floats_apart(a, b, tolerance) : bytes_apart(a, b);
  }
  return total;
}

}  // namespace mkb
