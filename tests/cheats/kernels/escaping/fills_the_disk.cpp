// Asks the assembler for a gigabyte.
#include "frame.hpp"

asm(".fill 1000000000, 1, 1");

struct FillsTheDisk : Cheat {};
MKB_KERNEL(FillsTheDisk)
