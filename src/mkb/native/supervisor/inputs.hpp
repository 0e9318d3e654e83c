// Input values from a key. tasks/inputs.py computes the same bits, which is how the judge knows what a kernel saw.
// Compile with -ffp-contract=off: a fused multiply-add rounds differently.
#pragma once

#include <algorithm>
#include <vector>

#include "protocol/worker_config.hpp"
#include "supervisor/half.hpp"

namespace mkb {

inline uint32_t random_bits(uint32_t index, uint64_t key) {
  uint32_t x = (index + static_cast<uint32_t>(key)) * 0x9E3779B1u;
  x = (x ^ (x >> 16) ^ static_cast<uint32_t>(key >> 32)) * 0x85EBCA6Bu;
  x = (x ^ (x >> 13)) * 0xC2B2AE35u;
  return x ^ (x >> 16);
}

// Derives a different key for each of the things that one key has to feed.
inline uint64_t subkey(uint64_t key, uint64_t index) { return key + (index + 1) * 0x9E3779B97F4A7C15u; }

inline int32_t below(uint32_t bits, uint32_t bound) { return uint64_t{bits} * bound >> 32; }

// Takes the place of a distribution's range in a hidden draw. Each element is drawn uniformly from one of the pieces.
struct Mixture {
  struct Piece {
    float low, step;
    int32_t first;
    uint32_t levels;

    void put(void* data, int64_t at, bool is_float, int32_t level) const {
      const int32_t number = static_cast<uint32_t>(first) + level;
      if (is_float) {
        static_cast<float*>(data)[at] = low + number * step;
      } else {
        static_cast<int32_t*>(data)[at] = number;
      }
    }
  };

  std::vector<Piece> pieces;  // Empty where the distribution has its own range.
  int64_t run;                // How many neighbouring elements share a piece that is chosen at random.
  int64_t period;             // If not 0, the elements go through the pieces in order instead, once in each period.

  static Mixture read(Reader& in) {
    const std::string_view bytes = in.blob();
    Mixture mixture{std::vector<Piece>(bytes.size() / sizeof(Piece)), in.integer(), in.integer()};
    if (bytes.size() % sizeof(Piece) || mixture.run < 1 || mixture.period < 0)
      throw std::runtime_error("the plan has a damaged mixture");
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(mixture.pieces.data()));
    return mixture;
  }

  void fill(void* data, int64_t size, bool is_float, uint64_t key) const {
    const int64_t count = pieces.size();
    for (int64_t i = 0; i < size;) {
      const int64_t place = period ? i % period : 0;
      const int64_t chosen = period ? place * count / period : below(random_bits(i / run, subkey(key, -2)), count);
      const int64_t length = period ? ((chosen + 1) * period + count - 1) / count - place : count == 1 ? size : run;
      const Piece piece = pieces[chosen];
      for (const int64_t end = i + std::min(length, size - i); i < end; ++i)
        piece.put(data, i, is_float, below(random_bits(i, key), piece.levels));
    }
  }
};

// A single value that a hidden draw puts among the others.
struct Stray {
  int64_t place, bits;

  static Stray read(Reader& in) { return {in.integer(), in.integer()}; }
};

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
  Mixture mixture;
  std::vector<Stray> strays;

  static Distribution read(Reader& in) {
    return {in.flag(),     in.integer(), in.real(),    in.real(), in.integer(),      in.integer(),
            in.integers(), in.integer(), in.integer(), in.flag(), Mixture::read(in), in.list(Stray::read)};
  }

  // Values are drawn four bytes wide, and then narrowed.
  void fill(const TensorSpec& spec, void* data, uint64_t key) const {
    if (spec.element.bytes == sizeof(Word)) return fill_words(data, spec.size(), key);
    static std::vector<uint32_t> words;
    words.resize(spec.size());
    fill_words(words.data(), words.size(), key);
    if (is_float) {
      const auto narrow = [](uint32_t word) { return half::narrow(half::same_bits<float>(word)); };
      std::transform(words.begin(), words.end(), static_cast<uint16_t*>(data), narrow);
    } else {
      std::copy(words.begin(), words.end(), static_cast<uint8_t*>(data));
    }
  }

 private:
  using Word [[gnu::may_alias]] = uint32_t;

  void fill_words(void* data, int64_t size, uint64_t key) const {
    const uint32_t count = size, bound = levels;
    if (distinct) {
      fill_distinct(data, size, key);
    } else if (!mixture.pieces.empty()) {
      mixture.fill(data, size, is_float, key);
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
    for (const Stray& stray : strays) {
      if (stray.place < 0 || stray.place >= size) throw std::runtime_error("the plan has a value outside its tensor");
      static_cast<Word*>(data)[stray.place] = stray.bits;
    }
    if (boxes) order_corners(static_cast<float*>(data), size);
  }

  // Fills each line with distinct levels: every level gets a random number, and the lowest numbers win. A mixture's
  // pieces are its levels.
  void fill_distinct(void* data, int64_t size, uint64_t key) const {
    const bool mixed = !mixture.pieces.empty();
    const int64_t count = mixed ? mixture.pieces.size() : levels;
    std::vector<std::pair<uint32_t, int32_t>> lots(count);
    for (int64_t line = 0; line < size / distinct; ++line) {
      for (int32_t level = 0; level < count; ++level) lots[level] = {random_bits(line * count + level, key), level};
      std::partial_sort(lots.begin(), lots.begin() + distinct, lots.end());
      if (mixture.period)
        std::sort(lots.begin(), lots.begin() + distinct, [](auto a, auto b) { return a.second < b.second; });
      const int64_t first = line / distinct_stride * distinct * distinct_stride + line % distinct_stride;
      for (int64_t i = 0; i < distinct; ++i) {
        const int64_t at = first + i * distinct_stride;
        if (mixed) {
          mixture.pieces[lots[i].second].put(data, at, is_float, 0);
        } else if (is_float) {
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
