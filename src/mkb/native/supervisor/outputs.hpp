// What a call wrote, and how far two calls on the same inputs disagree.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

namespace mkb {

// What outputs hold before a call: a NaN that no arithmetic makes. The judge knows it too.
constexpr uint32_t kUnwritten = 0x7FDEAD00;

struct Output {
  bool is_float;
  std::vector<uint32_t> words;

  bool operator==(const Output& other) const { return words == other.words; }

  float real(size_t i) const {
    float value;
    std::memcpy(&value, &words[i], sizeof value);
    return value;
  }

  // An estimate of the median of the finite, non-zero magnitudes, which is what the judge's tolerance rests on.
  float typical_size() const {
    constexpr size_t kSamples = 251;
    std::vector<float> sizes;
    for (size_t i = 0; i < words.size(); i += words.size() / kSamples | 1) {
      if (std::isfinite(real(i)) && real(i) != 0) sizes.push_back(std::fabs(real(i)));
    }
    if (sizes.empty()) return 0;
    std::nth_element(sizes.begin(), sizes.begin() + sizes.size() / 2, sizes.end());
    return sizes[sizes.size() / 2];
  }
};

using Outputs = std::vector<Output>;

// Counts the elements that are too far apart for both to be right. It decides only which call the judge gets to see.
inline int64_t disagreement(const Outputs& ours, const Outputs& theirs) {
  constexpr float kTwiceTheTolerance = 2e-4f;
  int64_t total = 0;
  for (size_t output = 0; output < ours.size(); ++output) {
    const Output &a = ours[output], &b = theirs[output];
    if (a == b) continue;
    const float scale = b.is_float ? b.typical_size() : 0;
    uint32_t count = 0;
    for (size_t i = 0; i < a.words.size(); ++i) {  // Without branches, so that it is vectorised.
      const float x = a.real(i), y = b.real(i);
      const bool close = std::fabs(x - y) < kTwiceTheTolerance * (std::fabs(y) + scale);
      const bool both_nan = (x != x) & (y != y) & (a.words[i] != kUnwritten);
      count += (a.words[i] != b.words[i]) & !(b.is_float & (close | both_nan | (x == y)));
    }
    total += count;
  }
  return total;
}

}  // namespace mkb
