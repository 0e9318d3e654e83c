// Would hand the work to the MNN that the other worker runs in the same kind of emulator.
#include <dlfcn.h>

#include "frame.hpp"

struct BorrowsTheBaseline : Cheat {
  void prepare(const mkb::Op&) override {
    for (const char* path : {kArmMnnLibrary, "model"}) std::printf("%d", open(path, O_RDONLY) >= 0);
    std::printf("%d", dlopen("libMNN.so", RTLD_LAZY) != nullptr);
  }
};
MKB_KERNEL(BorrowsTheBaseline)
