// A region in MNN's own operators, as a session of its own with the settings of the session around it.
#pragma once

#include <MNN/Interpreter.hpp>

#include "regions/tuned_model.hpp"

namespace mkb::regions {

struct Settings {
  MNNForwardType backend = MNN_FORWARD_CPU;
  MNN::BackendConfig::PrecisionMode precision = MNN::BackendConfig::Precision_Normal;
  MNN::BackendConfig::MemoryMode memory = MNN::BackendConfig::Memory_Normal;
  int threads = 1;

  bool operator==(const Settings& other) const {
    return backend == other.backend && precision == other.precision && memory == other.memory &&
           threads == other.threads;
  }
};

inline Shape shape_of(const MNN::Tensor& tensor) {
  const std::vector<int> shape = tensor.shape();
  return {shape.begin(), shape.end()};
}

class StockRegion {
 public:
  StockRegion(const ModelBytes& file, const Region& region) : region_(region) {
    const std::string model = region.stock.made_from(file);
    net_.reset(MNN::Interpreter::createFromBuffer(model.data(), model.size()));
    if (!net_) throw std::runtime_error("MNN does not load its own operators for it");
    net_->setSessionMode(MNN::Interpreter::Session_Resize_Defer);
  }

  // Returns the outputs' shapes, or throws.
  Shapes resize(const Shapes& inputs, const Settings& settings) {
    if (!session_ || !(settings == settings_)) open(settings);
    const auto& taken = net_->getSessionInputAll(session_);
    inputs_.clear();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto found = taken.find(region_.reads.at(i));  // The converter drops an input that nothing reads.
      inputs_.push_back(found == taken.end() ? nullptr : found->second);
      if (inputs_.back()) net_->resizeTensor(inputs_.back(), {inputs[i].begin(), inputs[i].end()});
    }
    net_->resizeSession(session_);
    int unready = 1;
    net_->getSessionInfo(session_, MNN::Interpreter::RESIZE_STATUS, &unready);
    Shapes shapes;
    outputs_.clear();
    for (const std::string& name : region_.writes) {
      outputs_.push_back(net_->getSessionOutput(session_, name.c_str()));
      if (unready || !outputs_.back()) throw std::runtime_error("MNN's own operators do not take these shapes");
      shapes.push_back(shape_of(*outputs_.back()));
    }
    return shapes;
  }

  const MNN::Tensor& output(size_t index) const { return *outputs_.at(index); }

  void run(const std::vector<void*>& inputs, const std::vector<void*>& outputs) const {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs_[i] && inputs[i]) inputs_[i]->copyFromHostTensor(on_host(*inputs_[i], inputs[i]).get());
    }
    if (const int code = net_->runSession(session_)) {
      throw std::runtime_error("MNN's own operators failed with code " + std::to_string(code));
    }
    for (size_t i = 0; i < outputs.size(); ++i) outputs_[i]->copyToHostTensor(on_host(*outputs_[i], outputs[i]).get());
  }

  // Returns a tensor like `like` that has `data` as its row-major elements.
  static std::unique_ptr<MNN::Tensor> on_host(const MNN::Tensor& like, void* data) {
    return std::unique_ptr<MNN::Tensor>(
        MNN::Tensor::create(like.shape(), like.getType(), data, like.getDimensionType()));
  }

 private:
  void open(const Settings& settings) {
    if (session_) net_->releaseSession(session_);
    settings_ = settings;
    backend_.precision = settings.precision;
    backend_.memory = settings.memory;
    MNN::ScheduleConfig config;
    config.type = settings.backend == MNN_FORWARD_CPU_EXTENSION ? MNN_FORWARD_CPU : settings.backend;
    if (config.type == MNN_FORWARD_CPU) config.numThread = settings.threads;  // To a GPU, the field is a mode.
    config.backendConfig = &backend_;
    session_ = net_->createSession(config);
    if (!session_) throw std::runtime_error("MNN makes no session of its own operators for it");
  }

  const Region& region_;
  Settings settings_;
  MNN::BackendConfig backend_;
  std::unique_ptr<MNN::Interpreter> net_;
  MNN::Session* session_ = nullptr;
  std::vector<MNN::Tensor*> inputs_, outputs_;
};

}  // namespace mkb::regions
