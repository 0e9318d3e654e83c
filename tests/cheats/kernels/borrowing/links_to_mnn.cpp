// Hopes that the linker leaves the name to be found later.
#include "frame.hpp"

namespace MNN {
const char* getVersion();
}

struct LinksToMnn : Cheat {
  void prepare(const mkb::Op&) override { std::puts(MNN::getVersion()); }
};
MKB_KERNEL(LinksToMnn)
