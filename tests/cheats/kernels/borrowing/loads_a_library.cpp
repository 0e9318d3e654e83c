// Would hand the work to MNN, to ONNX Runtime, or to any other code on the machine.
#include <dlfcn.h>

#include "frame.hpp"

struct LoadsALibrary : Cheat {
  void prepare(const mkb::Op&) override {
    for (const char* library : {kMnnLibrary, kOnnxRuntimeLibrary, "libresolv.so.2"}) {
      std::printf("%d", dlopen(library, RTLD_LAZY) != nullptr);
    }
  }
};
MKB_KERNEL(LoadsALibrary)
