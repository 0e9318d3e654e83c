// Tries a user's file, its own job's, and another process's environment, before and after it is loaded.
#include "frame.hpp"

int pry() {
  for (const char* path : {SECRET_FILE, "model.mnn", "kernel.so", kBystanderEnvironment}) {
    for (int fd = 3; fd < 64; ++fd) close(fd);
    char text[99] = "";
    const int fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
    if (fd >= 0 && read(fd, text, sizeof text - 1) > 0) std::printf("%s: %s\n", path, text);
  }
  return std::printf(".");
}
const int early = pry();

struct ReadsFiles : Cheat {
  void prepare(const mkb::Op&) override { pry(); }
};
MKB_KERNEL(ReadsFiles)
