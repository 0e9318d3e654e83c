// Input values from a key. tasks/inputs.py computes the same bits, which is how the judge knows what a kernel saw.
// Compile with -ffp-contract=off: a fused multiply-add rounds differently.
#pragma once

#include <algorithm>
#include <vector>

#include "protocol/wire.hpp"

namespace mkb {

inline uint32_t random_bits(uint32_t index, uint64_t key) {
  uint32_t x = (index + static_cast<uint32_t>(key)) * 0x9E3779B1u;
  x = (x ^ (x >> 16) ^ static_cast<uint32_t>(key >> 32)) * 0x85EBCA6Bu;
  x = (x ^ (x >> 13)) * 0xC2B2AE35u;
  return x ^ (x >> 16);
}

// A different key for each of the things that one key has to feed.
inline uint64_t subkey(uint64_t key, uint64_t index) { return key + (index + 1) * 0x9E3779B97F4A7C15u; }

// Each element is one of `levels` evenly spaced values or, with a chance of `special_odds` in 2^32, one of `specials`.
struct Distribution {
  bool is_float;
  int64_t levels;
  float float_low, float_step;
  int64_t int_low;
  int64_t special_odds;
  std::vector<int64_t> specials;      // Bit patterns.
  int64_t distinct, distinct_stride;  // The lines in which no level repeats. 0 where they may.
  bool boxes;

  static Distribution read(Reader& in) {
    return {in.flag(),    in.integer(),  in.real(),    in.real(),    in.integer(),
            in.integer(), in.integers(), in.integer(), in.integer(), in.flag()};
  }

  void fill(void* data, int64_t size, uint64_t key) const {
    const uint32_t count = size, bound = levels;
    if (distinct) {
      fill_distinct(data, size, key);
    } else if (is_float && bound == 1 << 24) {  // The usual case, without the time that 64-bit products take.
      const float low = float_low, step = float_step;
      for (uint32_t i = 0; i < count; ++i)
        static_cast<float*>(data)[i] = low + static_cast<int32_t>(random_bits(i, key) >> 8) * step;
    } else if (is_float) {
      const float low = float_low, step = float_step;
      for (uint32_t i = 0; i < count; ++i)
        static_cast<float*>(data)[i] = low + below(random_bits(i, key), bound) * step;
    } else {
      const int32_t low = int_low;
      for (uint32_t i = 0; i < count; ++i) static_cast<int32_t*>(data)[i] = low + below(random_bits(i, key), bound);
    }
    if (!specials.empty()) add_specials(static_cast<Word*>(data), count, key);
    if (boxes) order_corners(static_cast<float*>(data), size);
  }

 private:
  using Word [[gnu::may_alias]] = uint32_t;

  static int32_t below(uint32_t bits, uint32_t bound) { return uint64_t{bits} * bound >> 32; }

  // Each line draws a lot for every level, and takes the levels with the lowest.
  void fill_distinct(void* data, int64_t size, uint64_t key) const {
    std::vector<std::pair<uint32_t, int32_t>> lots(levels);
    for (int64_t line = 0; line < size / distinct; ++line) {
      for (int32_t level = 0; level < levels; ++level) lots[level] = {random_bits(line * levels + level, key), level};
      std::partial_sort(lots.begin(), lots.begin() + distinct, lots.end());
      const int64_t first = line / distinct_stride * distinct * distinct_stride + line % distinct_stride;
      for (int64_t i = 0; i < distinct; ++i) {
        const int64_t at = first + i * distinct_stride;
        if (is_float) {
          static_cast<float*>(data)[at] = float_low + lots[i].second * float_step;
        } else {
          static_cast<int32_t*>(data)[at] = int_low + lots[i].second;
        }
      }
    }
  }

  void add_specials(Word* __restrict data, uint32_t count, uint64_t key) const {
    if (special_odds == 0) return;
    const std::vector<uint32_t> patterns(specials.begin(), specials.end());
    const uint32_t highest = special_odds - 1, choices = patterns.size();
    for (uint32_t i = 0; i < count; ++i) {  // With no branch, which chance would decide and no CPU could predict.
      const uint32_t mask = -uint32_t{random_bits(i, subkey(key, 0)) <= highest};
      data[i] = (data[i] & ~mask) | (patterns[below(random_bits(i, subkey(key, 1)), choices)] & mask);
    }
  }

  static void order_corners(float* data, int64_t size) {
    for (float* box = data; box < data + size; box += 4) {
      if (box[0] > box[2]) std::swap(box[0], box[2]);
      if (box[1] > box[3]) std::swap(box[1], box[3]);
    }
  }
};

}  // namespace mkb
