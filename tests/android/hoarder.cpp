// Allocates small blocks under a limit of 64 MiB, and prints a dot for each MiB that it gets. It gives up at 200.
#include <cstdlib>

#include "sandbox/limits.hpp"

int main() {
  mkb::sandbox::limit_memory(64 << 20);
  for (int blocks = 1; blocks <= 200 * 32 && std::malloc(32 << 10); ++blocks) {
    if (blocks % 32 == 0) mkb::write_all(STDOUT_FILENO, ".");
  }
}
