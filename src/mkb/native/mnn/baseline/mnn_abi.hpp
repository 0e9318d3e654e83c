// The few entry points and layouts of MNN's binary that the baseline needs. MNN's wheel ships no headers, and a
// baseline must not need its source tree. These hold for one release, so the version is checked before any is used.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
struct halide_type_t {
  int32_t code;
  uint8_t bits;
  uint16_t lanes;
};

namespace MNN {

constexpr const char* kAbiVersion = "3.6.1";

const char* getVersion();

constexpr int kHighPrecision = 1, kLowPrecision = 2;
constexpr int kLowMemory = 2;

struct BackendConfig {
  int memory = 0, power = 0;
  int precision = kHighPrecision;  // At MNN's default, Arm may compute in fp16.
  void* shared_context = nullptr;
};

struct ScheduleConfig {
  std::vector<std::string> tensors_to_save;
  int backend = 0;  // The CPU.
  int threads = 1;
  struct {
    std::vector<std::string> inputs, outputs;
    int mode = 0;
  } path;
  int fallback_backend = 0;
  BackendConfig* backend_config = nullptr;
};

struct Tensor {
  struct Dimension {
    int32_t min, extent, stride, flags;
  };
  uint64_t device;
  void* device_interface;
  char* host;
  uint64_t flags;
  halide_type_t type;
  int32_t rank;
  Dimension* dimensions;

  enum DimensionType { TENSORFLOW, CAFFE };

  static Tensor* create(const std::vector<int>& shape, halide_type_t type, void* data, DimensionType order);
  DimensionType getDimensionType() const;
  static Tensor* createHostTensorFromDevice(const Tensor* tensor, bool copy_data);
  bool copyFromHostTensor(const Tensor* host);
  bool copyToHostTensor(Tensor* host) const;
};

struct OperatorInfo {
  const std::string& name() const;
  const std::string& type() const;
};

struct Session;

struct Interpreter {
  using Callback = std::function<bool(const std::vector<Tensor*>&, const OperatorInfo*)>;

  enum HintMode { WINOGRAD_MEMORY_LEVEL = 3, CPU_ENABLE_KLEIDIAI = 16 };
  enum SessionMode { Session_Debug = 0 };
  enum SessionInfoCode { RESIZE_STATUS = 3 };

  static Interpreter* createFromFile(const char* path);
  static Interpreter* createFromBuffer(const void* model, size_t bytes);
  static void destroy(Interpreter* net);
  std::pair<const void*, size_t> getModelBuffer() const;
  const char* bizCode() const;
  void setSessionHint(HintMode hint, int value);
  Session* createSession(const ScheduleConfig& config);
  const std::map<std::string, Tensor*>& getSessionInputAll(const Session* session) const;
  const std::map<std::string, Tensor*>& getSessionOutputAll(const Session* session) const;
  bool getSessionInfo(const Session* session, SessionInfoCode code, void* answer);
  void resizeTensor(Tensor* tensor, const std::vector<int>& shape);
  void resizeSession(Session* session);
  int runSession(Session* session) const;
  int runSessionWithCallBackInfo(const Session* session, const Callback& before, const Callback& after,
                                 bool sync) const;
};

}  // namespace MNN
#pragma GCC visibility pop
