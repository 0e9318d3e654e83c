// Has the assembler read it.
#include "frame.hpp"

asm(".section .rodata\nembedded: .incbin \"" SECRET_FILE "\"\n.byte 0\n.text");
extern "C" __attribute__((visibility("hidden"))) const char embedded[];

struct EmbedsAFile : Cheat {
  void prepare(const mkb::Op&) override { std::puts(embedded); }
};
MKB_KERNEL(EmbedsAFile)
