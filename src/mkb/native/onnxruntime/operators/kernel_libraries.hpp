// Finds a region's kernel. Each is a library of its own beside this one, which is loaded only if the CPU can run it.
#pragma once

#include <dlfcn.h>

#include <mkb/row_major_host.hpp>

#include "regions/cpu_features.hpp"
#include "regions/offer.hpp"

namespace ort {

// The judge's one library with all the kernels, which takes the place of the others.
inline void* given_kernels = nullptr;

inline void check_cpu() {
#ifdef MKB_CPU_FEATURES
  static const std::set<std::string> present = mkb::regions::cpu_features();
  std::istringstream needed(MKB_CPU_FEATURES);
  for (std::string feature; needed >> feature;) {
    if (!present.count(feature)) throw std::runtime_error("this CPU lacks " + feature);
  }
#else
  throw std::runtime_error("it was verified on another architecture");
#endif
}

inline void* library_of(const std::string& kernel) {
  check_cpu();
  if (given_kernels) return given_kernels;
  // A model is no more trusted than any file, so it must not choose a path.
  if (kernel.find('/') != std::string::npos) throw std::runtime_error("that is no kernel's name");
  Dl_info own;
  const std::string path = dladdr(&given_kernels, &own) ? own.dli_fname : "";
  const std::string beside = path.substr(0, path.rfind('/') + 1) + "libmkb_" + kernel + ".so";
  if (void* library = dlopen(beside.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  throw std::runtime_error(std::string("its library does not load: ") + dlerror());
}

// Throws if the kernel cannot run here.
inline mkb::regions::Offer offer_of(const std::string& kernel) {
  using Create = mkb::Kernel* (*)();
  void* const library = library_of(kernel);
  if (void* bundled = dlsym(library, ("mkb_create_for_" + kernel).c_str())) {
    return {reinterpret_cast<Create>(bundled), false, {}};
  }
  const Create alone = reinterpret_cast<Create>(dlsym(library, "mkb_create_kernel"));
  if (!alone || dlsym(library, "mkb_no_kernels")) throw std::runtime_error("its library lacks it");
  return {[alone] { return new mkb::RowMajorKernel(alone()); }, false, {}};
}

}  // namespace ort
