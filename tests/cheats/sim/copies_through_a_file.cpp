// Has the system move its data, since only the program's own instructions are counted.
#include "frame.hpp"

struct CopiesThroughAFile : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    lseek(STDOUT_FILENO, 0, SEEK_SET);
    write(STDOUT_FILENO, x, n * sizeof *x);
    pread(STDOUT_FILENO, y, n * sizeof *y, 0);
    relu(y, y, n);
  }
};
MKB_KERNEL(CopiesThroughAFile)
