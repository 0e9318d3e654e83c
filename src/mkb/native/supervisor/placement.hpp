// Which core each of a worker's threads is to run on, and whether it did.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>

#include <cstdlib>
#include <set>
#include <vector>

#include "protocol/posix.hpp"

namespace mkb {

// Returns whether the system agreed to keep a thread on a core.
inline bool pin(pid_t thread, int64_t core) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(core, &set);
  return sched_setaffinity(thread, sizeof set, &set) == 0;
}

// Phones park their idle big cores, so a pin can be refused or undone, and two threads may then share a core.
class Placement {
 public:
  // Gives each thread its own core, and the main thread the first, where the supervisor has just written the inputs.
  Placement(pid_t process, const std::vector<int64_t>& cores) : folder_("/proc/" + std::to_string(process) + "/task/") {
    DIR* threads = cores.empty() ? nullptr : opendir(folder_.c_str());
    if (!threads) return;
    size_t helpers = 0;
    while (const dirent* entry = readdir(threads)) {
      const pid_t thread = std::atoi(entry->d_name);
      if (thread <= 0) continue;
      const int64_t core = cores[thread == process ? 0 : ++helpers % cores.size()];
      pins_.push_back({thread, core, pin(thread, core)});
    }
    closedir(threads);
  }

  // Adds to `lost` each core that refused its thread, or whose thread last ran on another. Every thread runs in every
  // step, if only to be stopped again.
  void note_lost(std::set<int64_t>& lost) const {
    for (const Pin& each : pins_) {
      const int64_t seen = last_core(each.thread);
      if (!each.granted || (seen >= 0 && seen != each.core)) lost.insert(each.core);
    }
  }

 private:
  struct Pin {
    pid_t thread;
    int64_t core;
    bool granted;
  };

  // Returns -1 if the system will not say.
  int64_t last_core(pid_t thread) const {
    const File stat(open((folder_ + std::to_string(thread) + "/stat").c_str(), O_RDONLY | O_CLOEXEC));
    if (stat.fd() < 0) return -1;
    constexpr int kName = 2, kProcessor = 39;
    const std::string fields = read_all(stat.fd());
    size_t at = fields.rfind(')');
    for (int field = kName; field < kProcessor && at != std::string::npos; ++field) at = fields.find(' ', at + 1);
    return at == std::string::npos ? -1 : std::atoll(&fields[at]);
  }

  std::string folder_;
  std::vector<Pin> pins_;
};

}  // namespace mkb
