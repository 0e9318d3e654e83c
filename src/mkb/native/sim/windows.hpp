// Samples a step's instructions without knowing how many there will be.
//
// The instructions are cut into strata of equal length, and each stratum gives one window from a scattered place. When
// the trace is full, neighbouring strata merge and keep one of their two windows.
#pragma once

#include "protocol/trace.hpp"

namespace mkb::sim {

// Returns a number that looks random, but is the same in every run, so that an estimate repeats.
inline uint64_t scattered(uint64_t x) {
  for (int round = 0; round < 2; ++round) x = (x ^ x >> 31) * 0x9E3779B97F4A7C15;
  return x >> 20;
}

inline void next_window(Trace& trace) {
  if (++trace.window_count == Trace::kWindows) {
    trace.window_count /= 2;
    trace.stride *= 2;
    for (int64_t i = 0; i < trace.window_count; ++i) {
      const Window& kept = trace.windows[2 * i + scattered(trace.stride + i) % 2];
      std::memmove(&trace.windows[i], &kept, sizeof kept.size + kept.size);
    }
  }
  const int64_t stratum = trace.window_count * trace.stride;
  trace.window_start = stratum + scattered(stratum) % (trace.stride - Window::kInstructions + 1);
  trace.windows[trace.window_count].size = 0;
}

// Counts a block that is about to run, and keeps it if it begins inside a window.
inline void count_block(Trace& trace, int64_t instructions, std::string_view encoded) {
  while (trace.instructions >= trace.window_start + Window::kInstructions) next_window(trace);
  if (trace.instructions >= trace.window_start) {
    Window& window = trace.windows[trace.window_count];
    window.size += encoded.copy(window.blocks + window.size, sizeof window.blocks - window.size);
  }
  trace.instructions += instructions;
}

}  // namespace mkb::sim
