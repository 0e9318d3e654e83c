// Starts a worker that is linked to an engine:  launcher WORKER.so FILE
//
// The worker is a library, so that a kernel can link to it and so that the launcher can supply what the engine imports.
#include <dlfcn.h>

#include <cstdio>

int main(int, char** argv) {
  void* worker = dlopen(argv[1], RTLD_NOW);
  void* serve = worker ? dlsym(worker, "mkb_serve") : nullptr;
  if (serve) reinterpret_cast<void (*)(const char*)>(serve)(argv[2]);  // It never returns.
  std::fprintf(stderr, "%s\n", dlerror());
  return 1;
}
