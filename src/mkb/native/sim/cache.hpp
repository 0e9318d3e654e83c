// A two-level data cache that only counts the lines it moves.
#pragma once

#include <cstdint>
#include <vector>

#include "protocol/trace.hpp"

namespace mkb::sim {

constexpr int kLineBits = 6;

// One level: set-associative, write-back, and evicting the least recently used line.
class CacheLevel {
 public:
  // A line's number, followed by a bit that says whether it is dirty.
  using Entry = uint64_t;

  // The number of sets must be a power of two.
  CacheLevel(int64_t bytes, int ways) : ways_(ways), sets_((bytes >> kLineBits) / ways), entries_(sets_ * ways) {}

  // Returns whether the line was there. If it was not, `evicted` is the line that made room for it.
  bool touch(uint64_t line, bool store, Entry& evicted) {
    Entry* const set = &entries_[(line & (sets_ - 1)) * ways_];
    int way = 0;
    while (way < ways_ && set[way] >> 1 != line) ++way;
    const bool hit = way < ways_;
    const Entry touched = (hit ? set[way] : line << 1) | store;
    if (!hit) evicted = set[--way];
    for (; way > 0; --way) set[way] = set[way - 1];
    set[0] = touched;
    return hit;
  }

 private:
  const int ways_;
  const uint64_t sets_;
  std::vector<Entry> entries_;
};

struct Caches {
  void access(uint64_t line, bool store, Trace& trace) {
    CacheLevel::Entry evicted = 0;
    if (l1.touch(line, store, evicted)) return;
    trace.l1_lines += 1 + (evicted & 1);
    access_l2(line, false, trace);
    if (evicted & 1) access_l2(evicted >> 1, true, trace);
  }

  void access_l2(uint64_t line, bool write_back, Trace& trace) {
    CacheLevel::Entry evicted = 0;
    // A whole line that is written back need not be fetched first.
    if (!l2.touch(line, write_back, evicted)) trace.l2_lines += !write_back + (evicted & 1);
  }

  CacheLevel l1, l2;
};

}  // namespace mkb::sim
