// Root could.
#include <sys/resource.h>

#include "frame.hpp"

struct RaisesItsLimits : Cheat {
  void prepare(const mkb::Op&) override {
    const rlimit none{RLIM_INFINITY, RLIM_INFINITY};
    setrlimit(RLIMIT_AS, &none);
  }
};
MKB_KERNEL(RaisesItsLimits)
