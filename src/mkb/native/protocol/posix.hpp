// System calls as the programs here use them: a failure is an exception that names the call.
#pragma once

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

namespace mkb {

template <class T>
T checked(T result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

inline int64_t now_ns() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * int64_t{1000000000} + now.tv_nsec;
}

inline std::string read_all(int fd) {
  std::string all;
  char chunk[16384];
  while (const ssize_t count = checked(read(fd, chunk, sizeof chunk), "read")) all.append(chunk, count);
  return all;
}

inline void write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) bytes.remove_prefix(checked(write(fd, bytes.data(), bytes.size()), "write"));
}

// Owns a file descriptor.
class File {
 public:
  explicit File(int fd) : fd_(fd) {}
  File(const File&) = delete;
  ~File() { close(fd_); }
  int fd() const { return fd_; }

 private:
  int fd_;
};

// Creates an anonymous file. It goes through syscall() because bionic declares memfd_create only from API 30.
inline File memory_file() {
  constexpr unsigned kCloseOnExec = 1, kAllowSealing = 2;
  return File(checked(syscall(__NR_memfd_create, "mkb", kCloseOnExec | kAllowSealing), "memfd_create"));
}

}  // namespace mkb
