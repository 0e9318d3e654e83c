// The few entries of ONNX Runtime's C API that a baseline needs. Its wheel ships the library and no header.
//
// The API is a table of functions that is only ever added to, so an entry's place holds in every later release.
#pragma once

#include <dlfcn.h>

#include <stdexcept>

namespace ort {

enum class Entry {
  GetErrorMessage = 2,
  CreateEnv = 3,
  CreateSession = 7,
  CreateSessionFromArray = 8,
  Run = 9,
  CreateSessionOptions = 10,
  SetSessionGraphOptimizationLevel = 23,
  SetIntraOpNumThreads = 24,
  CreateTensorWithDataAsOrtValue = 49,
  GetTensorElementType = 60,
  GetDimensionsCount = 61,
  GetDimensions = 62,
  GetTensorTypeAndShape = 65,
  CreateCpuMemoryInfo = 69,
  GetAllocatorWithDefaultOptions = 78,
  AddSessionConfigEntry = 130,
  GetCompileApi = 294,
};

// The entries of the table that GetCompileApi returns.
enum class CompileEntry {
  CreateOptions = 1,
  SetInputModelFromBuffer = 3,
  SetOutputModelBuffer = 6,
  CompileModel = 8,
  SetGraphOptimizationLevel = 11,
};

// Element types, as ONNX numbers them.
enum class Type { Float = 1, Uint8 = 2, Int8 = 3, Int32 = 6, Int64 = 7, Bool = 9 };

enum class Optimization { None = 0, All = 99 };

constexpr int kLogOnlyFatal = 4, kDeviceAllocator = 0, kDefaultMemory = 0;

using Handle = void*;

class Api {
 public:
  explicit Api(const char* path) {
    struct Base {
      Table (*table)(unsigned version);
    };
    void* library = dlopen(path, RTLD_NOW);
    void* base = library ? dlsym(library, "OrtGetApiBase") : nullptr;
    if (!base) throw std::runtime_error(dlerror());
    table_ = reinterpret_cast<const Base* (*)()>(base)()->table(kVersion);
    if (!table_) throw std::runtime_error("this ONNX Runtime is older than 1.23");
    compile_table_ = function<Table()>(Entry::GetCompileApi)();
  }

  // Nothing checks the arguments, so each must have the very type that the entry takes.
  template <class AnyEntry, class... Arguments>
  void call(AnyEntry entry, Arguments... arguments) const {
    if (Handle status = function<Handle(Arguments...)>(entry)(arguments...)) {
      throw std::runtime_error(function<const char*(Handle)>(Entry::GetErrorMessage)(status));
    }
  }

  // Calls an entry that gives its result through a last argument, and returns that result.
  template <class Result = Handle, class AnyEntry, class... Arguments>
  Result create(AnyEntry entry, Arguments... arguments) const {
    Result made{};
    call(entry, arguments..., &made);
    return made;
  }

 private:
  using Table = void* const*;
  static constexpr unsigned kVersion = 23;

  template <class Signature>
  Signature* function(Entry entry) const {
    return reinterpret_cast<Signature*>(table_[static_cast<int>(entry)]);
  }

  template <class Signature>
  Signature* function(CompileEntry entry) const {
    return reinterpret_cast<Signature*>(compile_table_[static_cast<int>(entry)]);
  }

  Table table_, compile_table_;
};

}  // namespace ort
