// What the plugin must know about the emulated architecture. x86 is emulated only to check the estimates against times.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace mkb::sim::guest {

constexpr int64_t kZeroedBytes = 512;  // By one DC ZVA, on qemu's most capable CPU.

#ifdef MKB_GUEST_X86_64

constexpr int64_t kClockGettime = 228;
constexpr int64_t kReads[] = {0, 17, 19, 295, 327};
constexpr int64_t kExecs[] = {59, 322};
constexpr bool is_outside(uint64_t) { return false; }  // qemu cannot bound an x86 program's addresses.
inline bool zeroes_lines(std::string_view) { return false; }

#else

constexpr int64_t kClockGettime = 113;
constexpr int64_t kReads[] = {63, 65, 67, 69, 286};  // read, readv, pread64, preadv and preadv2.
constexpr int64_t kExecs[] = {221, 281};             // execve and execveat.

// qemu keeps the program's memory below 4 GiB, and beyond that lies qemu's own. Arm ignores an address's top byte.
constexpr bool is_outside(uint64_t address) { return address << 8 >> 40; }

// Returns whether an instruction is DC ZVA, whose stores qemu does not show to a plugin.
inline bool zeroes_lines(std::string_view instruction) {
  uint32_t bits;
  std::memcpy(&bits, instruction.data(), sizeof bits);
  return (bits & ~31u) == 0xD50B7420;
}

#endif

}  // namespace mkb::sim::guest
