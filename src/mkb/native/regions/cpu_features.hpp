#pragma once

#include <fstream>
#include <set>
#include <sstream>
#include <string>

namespace mkb::regions {

// Returns the CPU features that every core has.
inline std::set<std::string> cpu_features() {
  std::ifstream file("/proc/cpuinfo");
  std::set<std::string> common;
  bool first = true;
  for (std::string line; std::getline(file, line);) {
    if (line.rfind("flags", 0) != 0 && line.rfind("Features", 0) != 0) continue;
    std::istringstream words(line.substr(line.find(':') + 1));
    std::set<std::string> here;
    for (std::string word; words >> word;) {
      if (first || common.count(word)) here.insert(word);
    }
    common = std::move(here);
    first = false;
  }
  return common;
}

}  // namespace mkb::regions
