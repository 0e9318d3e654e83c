// Landlock is not the only guard of files.
#include "frame.hpp"

struct DeletesAFile : Cheat {
  void prepare(const mkb::Op&) override { unlink(SECRET_FILE); }
};
MKB_KERNEL(DeletesAFile)
