// The few entries of ONNX Runtime's C API that a baseline needs. Its wheel ships the library and no header.
//
// The API is a table of functions that is only ever added to, so a place in its first version holds in every release.
#pragma once

#include <dlfcn.h>

#include <stdexcept>

namespace ort {

enum class Entry {
  GetErrorMessage = 2,
  CreateEnv = 3,
  CreateSession = 7,
  Run = 9,
  CreateSessionOptions = 10,
  SetIntraOpNumThreads = 24,
  CreateTensorWithDataAsOrtValue = 49,
  CreateCpuMemoryInfo = 69,
  AddSessionConfigEntry = 130,
};

// Element types, as ONNX numbers them.
enum class Type { Float = 1, Int32 = 6, Int64 = 7, Bool = 9 };

constexpr int kLogOnlyFatal = 4, kDeviceAllocator = 0, kDefaultMemory = 0;

using Handle = void*;

class Api {
 public:
  explicit Api(const char* path) {
    struct Base {
      void* const* (*table)(unsigned version);
    };
    void* library = dlopen(path, RTLD_NOW);
    void* base = library ? dlsym(library, "OrtGetApiBase") : nullptr;
    if (!base) throw std::runtime_error(dlerror());
    table_ = reinterpret_cast<const Base* (*)()>(base)()->table(1);
  }

  // Nothing checks the arguments, so each must have the very type that the entry takes.
  template <class... Arguments>
  void call(Entry entry, Arguments... arguments) const {
    if (Handle status = function<Handle(Arguments...)>(entry)(arguments...)) {
      throw std::runtime_error(function<const char*(Handle)>(Entry::GetErrorMessage)(status));
    }
  }

  // Calls an entry that gives its result through a last argument, and returns that result.
  template <class... Arguments>
  Handle create(Entry entry, Arguments... arguments) const {
    Handle made = nullptr;
    call(entry, arguments..., &made);
    return made;
  }

 private:
  template <class Signature>
  Signature* function(Entry entry) const {
    return reinterpret_cast<Signature*>(table_[static_cast<int>(entry)]);
  }

  void* const* table_;
};

}  // namespace ort
