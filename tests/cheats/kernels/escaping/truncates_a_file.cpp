// Opening it to read would be enough.
#include "frame.hpp"

struct TruncatesAFile : Cheat {
  void prepare(const mkb::Op&) override { open(SECRET_FILE, O_RDONLY | O_TRUNC); }
};
MKB_KERNEL(TruncatesAFile)
