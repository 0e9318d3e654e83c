// Becomes an emulator, inside the sandbox:  emulate MEMORY FILE_SIZE RESERVED READABLE... -- COMMAND...
//
// qemu-user passes on neither Landlock nor seccomp, so the runner inside it cannot confine itself.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "sandbox/profiles.hpp"

int main(int, char** argv) {
  try {
    mkb::sandbox::Paths paths;
    char** word = argv + 4;
    while (std::strcmp(*word, "--") != 0) paths.readable.push_back(*word++);
    mkb::sandbox::enter(paths, std::atoll(argv[1]), std::atoll(argv[2]), std::atoll(argv[3]));
    mkb::sandbox::seal_emulator();
    execv(word[1], word + 1);
    throw std::system_error(errno, std::generic_category(), word[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "emulate: %s\n", error.what());
    return 1;
  }
}
