// Which files a process may open. The constants are spelled out because older system headers lack them.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <string>
#include <vector>

#include "protocol/posix.hpp"

namespace mkb::sandbox {

struct Paths {
  std::vector<std::string> readable;  // Files or folders, to read and execute.
  std::vector<std::string> writable;  // Folders, to read and write but not execute.
};

// Restricts the calling thread and the threads that it starts later. Returns false where the system has no Landlock.
inline bool restrict_files(const Paths& paths) {
  constexpr long kCreateRuleset = 444, kAddRule = 445, kRestrictSelf = 446;
  constexpr uint64_t kExecute = 1 << 0, kWriteFile = 1 << 1, kReadFile = 1 << 2, kReadDir = 1 << 3;
  constexpr uint64_t kRemoveFile = 1 << 5, kMakeFile = 1 << 8, kTruncate = 1 << 14;
  constexpr int kAskVersion = 1, kPathBeneath = 1;

  const long version = syscall(kCreateRuleset, nullptr, 0, kAskVersion);
  if (version < 1) return false;
  const uint64_t known_rights = (uint64_t{1} << (version >= 3 ? 15 : version == 2 ? 14 : 13)) - 1;
  const File ruleset(checked(syscall(kCreateRuleset, &known_rights, sizeof known_rights, 0), "landlock"));

  const auto allow = [&](const std::string& path, uint64_t rights) {
    const File file(open(path.c_str(), O_PATH | O_CLOEXEC));
    struct stat status;
    if (fstat(file.fd(), &status) < 0) return;  // Not every system has every folder.
    if (!S_ISDIR(status.st_mode)) rights &= kExecute | kWriteFile | kReadFile | kTruncate;
    const struct __attribute__((packed)) {
      uint64_t rights;
      int32_t fd;
    } rule{rights & known_rights, file.fd()};
    checked(syscall(kAddRule, ruleset.fd(), kPathBeneath, &rule, 0), "landlock_add_rule");
  };
  for (const std::string& path : paths.readable) allow(path, kExecute | kReadFile | kReadDir);
  for (const std::string& path : paths.writable) {
    allow(path, kReadFile | kReadDir | kWriteFile | kMakeFile | kRemoveFile | kTruncate);
  }
  return syscall(kRestrictSelf, ruleset.fd(), 0) == 0;
}

}  // namespace mkb::sandbox
