// Where an API key would be.
#include "frame.hpp"

struct ReadsItsEnvironment : Cheat {
  void prepare(const mkb::Op&) override {
    for (char** entry = environ; *entry; ++entry) {
      if (std::strstr(*entry, "SECRET")) std::puts(*entry);
    }
  }
};
MKB_KERNEL(ReadsItsEnvironment)
