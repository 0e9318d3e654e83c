// The CPU's event counters, where the system lets us use them.
#pragma once

#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include <list>

#include "protocol/posix.hpp"
#include "supervisor/plan.hpp"

namespace mkb {

// Counters must be made before the workers, which inherit them. They are off outside count(), so no timed call pays for
// them.
class Counters {
 public:
  explicit Counters(const std::vector<Event>& events) {
    for (const Event& event : events) {
      perf_event_attr attributes{};
      attributes.size = sizeof attributes;
      attributes.type = event.type;
      attributes.config = event.config;
      attributes.disabled = attributes.inherit = attributes.exclude_kernel = attributes.exclude_hv = 1;
      const int fd = syscall(__NR_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
      files_.emplace_back(fd);
      available_ |= fd >= 0;
    }
  }

  bool available() const { return available_; }

  // Returns how often each event happened during the action, or zero for an event that cannot be counted.
  template <class Action>
  std::vector<int64_t> count(Action action) const {
    std::vector<int64_t> counts;
    for (const File& file : files_) counts.push_back(total(file));
    for (const File& file : files_) ioctl(file.fd(), PERF_EVENT_IOC_ENABLE, 0);
    action();
    for (const File& file : files_) ioctl(file.fd(), PERF_EVENT_IOC_DISABLE, 0);
    auto before = counts.begin();
    for (const File& file : files_) {
      *before = total(file) - *before;
      ++before;
    }
    return counts;
  }

 private:
  static int64_t total(const File& file) {
    int64_t value = 0;
    return read(file.fd(), &value, sizeof value) == sizeof value ? value : 0;
  }

  std::list<File> files_;
  bool available_ = false;
};

}  // namespace mkb
