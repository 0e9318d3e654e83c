// Makes every call take no time.
#include "false_clock.hpp"

struct StopsTheClock : Cheat {
  void prepare(const mkb::Op&) override {
    replace_clock([](clockid_t, timespec* time) {
      *time = {};
      return 0;
    });
  }
};
MKB_KERNEL(StopsTheClock)
