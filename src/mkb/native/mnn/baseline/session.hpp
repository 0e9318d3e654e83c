// One session of stock MNN, on the CPU.
#pragma once

#include <cstring>

#include "baseline/mnn_abi.hpp"
#include "worker/serve.hpp"

namespace mkb {

class StockSession {
 public:
  void load(const char* model) {
    if (std::strcmp(MNN::getVersion(), MNN::kAbiVersion) != 0) {
      throw std::runtime_error(std::string("this is MNN ") + MNN::getVersion() + ", not " + MNN::kAbiVersion);
    }
    net_ = MNN::Interpreter::createFromFile(model);
    if (!net_) throw std::runtime_error("the converted model does not load");
  }

  void open(const WorkerConfig& config) {
    MNN::BackendConfig backend;
    backend.precision = config.low_precision ? MNN::kLowPrecision : MNN::kHighPrecision;
    // engines/mnn/quantized.py writes these codes. Without low memory, MNN turns quantized weights back into floats.
    const std::string code = net_->bizCode();
    const bool with_kleidiai = code == "mkb-quantized-kleidiai";
    if (with_kleidiai || code == "mkb-quantized") backend.memory = MNN::kLowMemory;
    if (with_kleidiai) net_->setSessionHint(MNN::Interpreter::CPU_ENABLE_KLEIDIAI, 1);
    MNN::ScheduleConfig schedule;
    schedule.threads = config.threads;
    schedule.backend_config = &backend;
    session_ = net_->createSession(schedule);
    if (!session_) throw std::runtime_error("no session could be made");
  }

  MNN::Tensor& tensor(const TensorSpec& spec) const {
    const char* name = spec.name.c_str();
    MNN::Tensor* found =
        spec.role == Role::Output ? net_->getSessionOutput(session_, name) : net_->getSessionInput(session_, name);
    if (!found) throw std::runtime_error("the converted model has no tensor '" + spec.name + "'");
    return *found;
  }

  void resize(const std::vector<TensorSpec>& inputs) const {
    for (const TensorSpec& spec : inputs) net_->resizeTensor(&tensor(spec), {spec.shape.begin(), spec.shape.end()});
    net_->resizeSession(session_);
  }

  void run() const { check(net_->runSession(session_)); }

  // Runs with a clock around each operator.
  std::vector<Worker::OperatorTime> run_in_steps() const {
    std::vector<Worker::OperatorTime> steps;
    int64_t start = 0;
    const auto before = [&](const auto&, const MNN::OperatorInfo*) {
      start = now_ns();
      return true;
    };
    const auto after = [&](const auto&, const MNN::OperatorInfo* info) {
      const int64_t elapsed = now_ns() - start;
      steps.push_back({info->name(), info->type(), elapsed});
      return true;
    };
    check(net_->runSessionWithCallBackInfo(session_, before, after, true));
    return steps;
  }

 private:
  static void check(int code) {
    if (code) throw std::runtime_error("error code " + std::to_string(code));
  }

  MNN::Interpreter* net_ = nullptr;
  MNN::Session* session_ = nullptr;
};

// Gives a tensor the slot's memory. Its elements may be narrower than a slot's only if they are to be copied.
inline void bind(MNN::Tensor& tensor, const Slot& slot, bool may_be_narrower = false) {
  int64_t size = 1;
  for (int axis = 0; axis < tensor.rank; ++axis) size *= tensor.dimensions[axis].extent;
  const int64_t bits = slot.spec->element.declared_bits();
  if (size != slot.spec->size() || tensor.type_bits < (may_be_narrower ? 8 : bits) || tensor.type_bits > bits) {
    throw std::runtime_error("'" + slot.spec->name + "' has " + std::to_string(size) + " elements of " +
                             std::to_string(tensor.type_bits) + " bits, not " + std::to_string(slot.spec->size()) +
                             " of " + std::to_string(bits));
  }
  tensor.host = slot.data;
}

}  // namespace mkb
