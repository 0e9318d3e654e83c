// What the emulator's plugin saw of one step. Only the plugin and the supervisor map it, and the emulated program
// cannot. So a step is counted from the moment that the supervisor continues the worker until the worker has stopped.
#pragma once

#include <sys/mman.h>

#include <cstring>

#include "protocol/posix.hpp"
#include "protocol/wire.hpp"

namespace mkb {

constexpr int kTraceFd = 5;  // The plugin closes it before the emulated program starts.

// A stretch of the executed instructions, as the basic blocks that begin in it. Each block is a wire message: its
// address, its number of instructions, and their bytes.
struct Window {
  static constexpr int64_t kInstructions = 400;
  static constexpr int64_t kLongestBlock = 512, kLongestInstruction = 15, kHeader = 24;

  int64_t size;
  char blocks[kInstructions * (kHeader + kLongestInstruction) + kLongestBlock * kLongestInstruction];
};

struct Trace {
  static constexpr int64_t kWindows = 128;

  // Maps a trace for as long as the process lives, or until unmap().
  static Trace& map(int fd) {
    void* address = mmap(nullptr, sizeof(Trace), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    checked(address == MAP_FAILED ? -1 : 0, "mmap");
    return *static_cast<Trace*>(address);
  }
  void unmap() { munmap(this, sizeof *this); }

  void begin_step(bool counted) {
    counting = counted;
    instructions = l1_lines = l2_lines = mispredictions = window_start = window_count = windows[0].size = 0;
    stride = Window::kInstructions;
  }

  std::string encoded() const {
    Writer out;
    for (int64_t count : {instructions, l1_lines, l2_lines, mispredictions, window_count + 1}) out.integer(count);
    for (int64_t i = 0; i <= window_count; ++i) out.blob({windows[i].blocks, size_t(windows[i].size)});
    return out.bytes();
  }

  int64_t counting;
  int64_t instructions;
  int64_t l1_lines, l2_lines;  // The lines that each cache fetched or wrote back.
  int64_t mispredictions;
  char broken_rule[256];

  // There is one window in each `stride` instructions. The one at `window_count` is being filled.
  int64_t stride, window_start, window_count;
  Window windows[kWindows];
};

}  // namespace mkb
