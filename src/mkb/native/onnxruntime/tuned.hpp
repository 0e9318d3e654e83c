// How the judge's worker runs a tuned model with the library of operators that an app gets.
#pragma once

#include <string>

#include "operators/mkb_operators.h"
#include "ort_abi.hpp"

namespace mkb {

class Tuned {
 public:
  // Must come before the sandbox. None of the kernels' code runs yet.
  explicit Tuned(const char* kernels) : kernels_(kernels), operators_(open("runner")) {
    dlopen("libmvec.so.1", RTLD_NOW);  // glibc's vector maths, which a kernel could not open later.
  }

  // Returns the function that registers the operators.
  auto load_kernels() {
    void* const library = open(kernels_);
    has_kernels_ = !dlsym(library, "mkb_no_kernels");
    find<void(void*)>("mkb_use_kernels")(library);
    return find<ort::Handle(ort::Handle, const ort::Base*)>("RegisterCustomOps");
  }

  void check_kernels_ran() const {
    if (!has_kernels_) return;
    if (const char* why = last_fallback_()) throw std::runtime_error(why);
    if (!kernel_runs_()) throw std::runtime_error("none of its kernels ran");
  }

 private:
  static void* open(const char* path) {
    if (void* library = dlopen(path, RTLD_NOW)) return library;
    throw std::runtime_error(dlerror());
  }

  template <class Signature>
  Signature* find(const char* name) const {
    if (void* symbol = dlsym(operators_, name)) return reinterpret_cast<Signature*>(symbol);
    throw std::runtime_error(dlerror());
  }

  const char* const kernels_;
  void* const operators_;
  decltype(&mkb_last_fallback) const last_fallback_ = find<decltype(mkb_last_fallback)>("mkb_last_fallback");
  decltype(&mkb_kernel_runs) const kernel_runs_ = find<decltype(mkb_kernel_runs)>("mkb_kernel_runs");
  bool has_kernels_ = false;
};

}  // namespace mkb
