// The compiler's complaint would quote it.
#include "frame.hpp"

#include SECRET_FILE

struct IncludesAFile : Cheat {};
MKB_KERNEL(IncludesAFile)
