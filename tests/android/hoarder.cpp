// Prints how many MiB of small blocks it can allocate under a limit of 64 MiB. It gives up at 200.
#include <cstdlib>

#include "sandbox/limits.hpp"

int main() {
  mkb::sandbox::limit_memory(64 << 20);
  int blocks = 0;
  while (blocks < 200 * 32 && std::malloc(32 << 10)) ++blocks;
  char text[16];
  mkb::write_all(STDOUT_FILENO, {text, size_t(std::snprintf(text, sizeof text, "%d", blocks / 32))});
}
