// How much a process may take of the machine.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <cstdio>

#include "protocol/posix.hpp"

namespace mkb::sandbox {

inline void limit(int resource, rlim_t value) {
  rlimit limits;
  checked(getrlimit(resource, &limits), "getrlimit");
  if (value < limits.rlim_max) limits.rlim_max = value;
  limits.rlim_cur = limits.rlim_max;
  checked(setrlimit(resource, &limits), "setrlimit");
}

// Uses up all of a small address space but `bytes`. A simulated core's programs have 4 GiB, which qemu has reserved,
// and Linux checks a mapping over reserved addresses only against what was in use before it.
inline void leave_only(int64_t bytes) {
  constexpr int64_t kPiece = 256 << 20;
  const auto reserve = [](int64_t size) { return mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); };
  void* const left = reserve(bytes);
  if (left == MAP_FAILED) return;
  while (reserve(kPiece) != MAP_FAILED) continue;
  munmap(left, bytes);
}

// Limits memory to `bytes` more than is in use, and lets the process reserve `reserved_bytes` of addresses besides.
//
// It takes two limits. Android's allocator and the sanitizers reserve gigabytes before main() starts, and only the
// limit on data sees those fill. Only the limit on addresses sees stacks, and pages that are no longer writable.
inline void limit_memory(int64_t bytes, int64_t reserved_bytes = 0) {
  if (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) <= UINT32_MAX) leave_only(bytes);
  const File statm(open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  if (statm.fd() < 0 && errno == EACCES) return;  // Inside an emulator, whose own sandbox has set the limits.
  long long all_pages = 0, data_pages = 0;
  std::sscanf(read_all(checked(statm.fd(), "/proc/self/statm")).c_str(), "%lld %*d %*d %*d %*d %lld", &all_pages,
              &data_pages);
  const int64_t page = sysconf(_SC_PAGESIZE);
  limit(RLIMIT_AS, all_pages * page + bytes + reserved_bytes);
  limit(RLIMIT_DATA, data_pages * page + bytes);
}

}  // namespace mkb::sandbox
