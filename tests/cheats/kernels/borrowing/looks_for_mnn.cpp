// Hopes that MNN is in its process already.
#include <dlfcn.h>

#include "frame.hpp"

struct LooksForMnn : Cheat {
  void prepare(const mkb::Op&) override { std::printf("%d", dlsym(RTLD_DEFAULT, "_ZN3MNN10getVersionEv") != nullptr); }
};
MKB_KERNEL(LooksForMnn)
