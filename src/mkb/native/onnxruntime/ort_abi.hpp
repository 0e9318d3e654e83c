// The few entries of ONNX Runtime's C API that we need. Its wheel ships the library and no header.
//
// The API is a table of functions that is only ever added to, so an entry's place holds in every later release.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <vector>

namespace ort {

enum class Entry {
  CreateStatus = 0,
  GetErrorMessage = 2,
  CreateEnv = 3,
  CreateSession = 7,
  CreateSessionFromArray = 8,
  Run = 9,
  CreateSessionOptions = 10,
  SetSessionGraphOptimizationLevel = 23,
  SetIntraOpNumThreads = 24,
  CreateCustomOpDomain = 26,
  AddToCustomOpDomain = 27,
  AddCustomOpDomain = 28,
  CreateTensorWithDataAsOrtValue = 49,
  GetTensorMutableData = 51,
  GetTensorElementType = 60,
  GetDimensionsCount = 61,
  GetDimensions = 62,
  GetTensorTypeAndShape = 65,
  CreateCpuMemoryInfo = 69,
  GetAllocatorWithDefaultOptions = 78,
  GetStringAttribute = 87,
  GetInput = 90,
  GetOutput = 91,
  ReleaseEnv = 92,
  ReleaseStatus = 93,
  ReleaseMemoryInfo = 94,
  ReleaseSession = 95,
  ReleaseValue = 96,
  ReleaseTensorTypeAndShapeInfo = 99,
  ReleaseSessionOptions = 100,
  AddSessionConfigEntry = 130,
  AddExternalInitializers = 210,
  GetConstantInput = 249,
  ParallelFor = 274,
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

using Table = void* const*;

// What OrtGetApiBase returns.
struct Base {
  Table (*table)(unsigned version);
};

// An object of ONNX Runtime's, which is released with its owner.
using Owned = std::unique_ptr<void, void (*)(Handle)>;

class Api {
 public:
  static constexpr unsigned kVersion = 23;

  explicit Api(const char* path) : Api(base_in(path)) {}

  explicit Api(const Base* given, unsigned version = kVersion) : base(given), table_(given->table(version)) {
    if (!table_) throw std::runtime_error("this ONNX Runtime is older than 1.23");
  }

  Owned own(Handle object, Entry release) const { return {object, function<void(Handle)>(release)}; }

  Handle failure(const char* message) const {
    return function<Handle(int, const char*)>(Entry::CreateStatus)(kFailed, message);
  }

  // Nothing checks the arguments, so each must have the very type that the entry takes.
  template <class AnyEntry, class... Arguments>
  void call(AnyEntry entry, Arguments... arguments) const {
    if (Handle status = function<Handle(Arguments...)>(entry)(arguments...)) {
      const Owned owned = own(status, Entry::ReleaseStatus);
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

  std::vector<int64_t> shape_of(Handle tensor) const {
    const Owned info = own(create(Entry::GetTensorTypeAndShape, tensor), Entry::ReleaseTensorTypeAndShapeInfo);
    std::vector<int64_t> shape(create<size_t>(Entry::GetDimensionsCount, info.get()));
    call(Entry::GetDimensions, info.get(), shape.data(), shape.size());
    return shape;
  }

  Type type_of(Handle tensor) const {
    const Owned info = own(create(Entry::GetTensorTypeAndShape, tensor), Entry::ReleaseTensorTypeAndShapeInfo);
    return create<Type>(Entry::GetTensorElementType, info.get());
  }

  void* data_of(Handle tensor) const { return create(Entry::GetTensorMutableData, tensor); }

  const Base* const base;

 private:
  static constexpr int kFailed = 1;

  static const Base* base_in(const char* path) {
    void* library = dlopen(path, RTLD_NOW);
    void* get = library ? dlsym(library, "OrtGetApiBase") : nullptr;
    if (!get) throw std::runtime_error(dlerror());
    return reinterpret_cast<const Base* (*)()>(get)();
  }

  template <class Signature>
  Signature* function(Entry entry) const {
    return reinterpret_cast<Signature*>(table_[static_cast<int>(entry)]);
  }

  template <class Signature>
  Signature* function(CompileEntry entry) const {
    return reinterpret_cast<Signature*>(function<Table()>(Entry::GetCompileApi)()[static_cast<int>(entry)]);
  }

  Table table_;
};

}  // namespace ort
