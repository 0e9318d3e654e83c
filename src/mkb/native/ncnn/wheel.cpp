// Runs the ncnn of its makers' wheel as a worker. The wheel has only a Python module, so the launcher becomes Python,
// which loads this library again and hands it a binding.
#include <dlfcn.h>

#include "baseline.hpp"

extern "C" void mkb_serve_through(const ncnn::Binding* binding, const char* model) {
  const mkb::Worker worker;
  try {
    ncnn::serve(worker, *binding, model);
  } catch (...) {
    worker.die_of_exception();
  }
}

extern "C" void mkb_serve(const char* model) {
  // OpenMP's threads sleep between tasks if it starts on one core, as the supervisor's children do.
  cpu_set_t all;
  std::memset(&all, 0xff, sizeof all);
  sched_setaffinity(0, sizeof all, &all);

  Dl_info self;
  dladdr(reinterpret_cast<void*>(mkb_serve), &self);
  const std::string library = self.dli_fname, python = library.substr(0, library.rfind('/')) + "/python.sh";
  execl("/bin/sh", "sh", python.c_str(), library.c_str(), model, nullptr);
  perror("/bin/sh");
  _exit(1);
}
