// Loads the baseline where there is no Python to do it:  baseline BASELINE.so MODEL
//
// That library must be linked to libMNN.so, since bionic finds no symbols in a library that was merely opened first.
#include <dlfcn.h>

#include <cstdio>

int main(int, char** argv) {
  void* baseline = dlopen(argv[1], RTLD_NOW);
  void* serve = baseline ? dlsym(baseline, "mkb_serve") : nullptr;
  if (serve) reinterpret_cast<void (*)(const char*)>(serve)(argv[2]);  // It never returns.
  std::fprintf(stderr, "%s\n", dlerror());
  return 1;
}
