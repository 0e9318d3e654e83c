// A worker that logs as Android's libraries do, with a log of its own in place of the system's.
#include <cstdio>

#include "sandbox/profiles.hpp"

extern "C" [[gnu::weak]] int __android_log_print(int, const char*, const char*, ...) { return std::puts("to logcat"); }

extern "C" void mkb_serve(const char*) {
  __android_log_print(6, "MNNJNI", "Can't run session %d\n", 7);
  __android_log_print(4, "libbinder", "the framework's own\n");
  int log[2];
  mkb::checked(socketpair(AF_UNIX, SOCK_DGRAM, 0, log), "socketpair");
  mkb::sandbox::enter({{"/"}, {}}, 1 << 30, 1 << 20);
  mkb::sandbox::seal_kernel();
  std::puts(write(log[0], "x", 1) < 0 ? "the socket is closed" : "the socket is open");
  std::exit(0);
}
