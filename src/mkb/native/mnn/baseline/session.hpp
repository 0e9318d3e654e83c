// One session of stock MNN, on the CPU.
#pragma once

#include <cstdio>
#include <cstring>

#include "baseline/mnn_abi.hpp"
#include "worker/serve.hpp"

namespace mkb {

using OperatorTimes = std::vector<Worker::OperatorTime>;

// The callbacks that put a clock around each operator.
struct OperatorClock {
  OperatorTimes times;
  int64_t start = 0;

  MNN::Interpreter::Callback before() {
    return [this](const auto&, const MNN::OperatorInfo*) {
      start = now_ns();
      return true;
    };
  }

  MNN::Interpreter::Callback after() {
    return [this](const auto&, const MNN::OperatorInfo* info) {
      const int64_t elapsed = now_ns() - start;
      times.push_back({info->name(), info->type(), elapsed});
      return true;
    };
  }
};

class StockSession {
 public:
  void load(const char* model) {
    if (std::strcmp(MNN::getVersion(), MNN::kAbiVersion) != 0) {
      throw std::runtime_error(std::string("this is MNN ") + MNN::getVersion() + ", not " + MNN::kAbiVersion);
    }
    net_ = MNN::Interpreter::createFromFile(model);
    if (!net_) throw std::runtime_error("the converted model does not load");
  }

  void load_graph(const std::string& model) {
    net_ = MNN::Interpreter::createFromBuffer(model.data(), model.size());
    if (!net_) throw std::runtime_error("the tuned model does not load");
  }

  std::pair<const void*, size_t> content() const { return net_->getModelBuffer(); }
  void close() { MNN::Interpreter::destroy(std::exchange(net_, nullptr)); }

  MNN::BackendConfig backend_for(const WorkerConfig& config) const {
    MNN::BackendConfig backend;
    backend.precision = config.low_precision ? MNN::kLowPrecision : MNN::kHighPrecision;
    // Without low memory, MNN turns quantized weights back into floats.
    if (has_code(kQuantized) || has_code(kForKleidiai)) backend.memory = MNN::kLowMemory;
    return backend;
  }

  void open(const WorkerConfig& config) {
    MNN::BackendConfig backend = backend_for(config);
    if (has_code(kForKleidiai)) net_->setSessionHint(MNN::Interpreter::CPU_ENABLE_KLEIDIAI, 1);
    if (int level; std::sscanf(net_->bizCode(), "mkb-winograd-%d", &level) == 1)  // See engines/mnn/blocks.py.
      net_->setSessionHint(MNN::Interpreter::WINOGRAD_MEMORY_LEVEL, level);
    MNN::ScheduleConfig schedule;
    schedule.threads = config.threads;
    schedule.backend_config = &backend;
    session_ = net_->createSession(schedule);
    if (!session_) throw std::runtime_error("no session could be made");
  }

  // Returns null for a tensor that the model lacks, as it does an input that nothing reads.
  MNN::Tensor* find(const TensorSpec& spec) const {
    const auto& all =
        spec.role == Role::Output ? net_->getSessionOutputAll(session_) : net_->getSessionInputAll(session_);
    const auto found = all.find(spec.name);
    return found == all.end() ? nullptr : found->second;
  }

  MNN::Tensor& tensor(const TensorSpec& spec) const {
    if (MNN::Tensor* found = find(spec)) return *found;
    throw std::runtime_error("the converted model has no tensor '" + spec.name + "'");
  }

  void resize(MNN::Tensor& input, const std::vector<int>& shape) const { net_->resizeTensor(&input, shape); }

  void finish_resizing() const {
    net_->resizeSession(session_);
    int unready = 1;
    net_->getSessionInfo(session_, MNN::Interpreter::RESIZE_STATUS, &unready);
    if (unready) throw std::runtime_error("the session could not be set up for these shapes");
  }

  void run() const { check(net_->runSession(session_)); }

  OperatorTimes run_in_steps() const {
    OperatorClock clock;
    check(net_->runSessionWithCallBackInfo(session_, clock.before(), clock.after(), true));
    return clock.times;
  }

 private:
  // The codes that engines/mnn/ gives a model with quantized weights.
  static constexpr const char *kQuantized = "mkb-quantized", *kForKleidiai = "mkb-quantized-kleidiai";

  bool has_code(const char* code) const { return std::strcmp(net_->bizCode(), code) == 0; }

  static void check(int code) {
    if (code) throw std::runtime_error("error code " + std::to_string(code));
  }

  MNN::Interpreter* net_ = nullptr;
  MNN::Session* session_ = nullptr;
};

inline int64_t size_of(const MNN::Tensor& tensor) {
  int64_t size = 1;
  for (int axis = 0; axis < tensor.rank; ++axis) size *= tensor.dimensions[axis].extent;
  return size;
}

inline std::runtime_error mismatch(const TensorSpec& spec, int64_t size, int bits) {
  return std::runtime_error("'" + spec.name + "' has " + std::to_string(size) + " elements of " + std::to_string(bits) +
                            " bits, not " + std::to_string(spec.size()) + " of " +
                            std::to_string(spec.element.declared_bits()));
}

// Gives a tensor the slot's memory.
inline void bind(MNN::Tensor& tensor, const Slot& slot) {
  const TensorSpec& spec = *slot.spec;
  if (size_of(tensor) != spec.size() || tensor.type.bits != spec.element.declared_bits())
    throw mismatch(spec, size_of(tensor), tensor.type.bits);
  tensor.host = slot.data;
}

}  // namespace mkb
