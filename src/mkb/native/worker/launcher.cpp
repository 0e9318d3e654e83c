// Starts a worker that is linked to an engine:  launcher WORKER.so FILE [ENTRY]
//
// The worker is a library, so that a kernel can link to it and so that the launcher can supply what the engine imports.
#include <dlfcn.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>

#ifdef __ANDROID__
// MNN's Android release logs where its other builds print. The loader prefers a program's definition to the system's,
// so MNN's messages reach the supervisor. Those of the system's libraries are dropped.
extern "C" int __android_log_print(int, const char* tag, const char* format, ...) {
  if (!tag || std::strcmp(tag, "MNNJNI") != 0) return 0;
  va_list values;
  va_start(values, format);
  const int printed = std::vprintf(format, values);
  va_end(values);
  return printed;
}
#endif

int main(int argc, char** argv) {
  void* worker = dlopen(argv[1], RTLD_NOW);
  void* serve = worker ? dlsym(worker, argc > 3 ? argv[3] : "mkb_serve") : nullptr;
  if (serve) reinterpret_cast<void (*)(const char*)>(serve)(argv[2]);  // It never returns.
  std::fprintf(stderr, "%s\n", dlerror());
  return 1;
}
