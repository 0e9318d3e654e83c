// Runs a custom node as a model of its own: MNN's operators where no kernel fits, or what a composite kernel builds.
#pragma once

#include "in_mnn/custom_node.hpp"
#include "in_mnn/replacement.hpp"

namespace mkb_kernels {

using mkb::mnn::Shapes;
using mkb::mnn::Tensors;

class InnerSession {
 public:
  // `names` are the model's names for the node's inputs and then its outputs. The model may hold an input as a constant
  // instead.
  InnerSession(std::string_view model, std::vector<std::string> names, int threads)
      : net_(MNN::Interpreter::createFromBuffer(model.data(), model.size()), MNN::Interpreter::destroy),
        names_(std::move(names)) {
    if (!net_) return;
    MNN::BackendConfig precision;
    precision.precision = MNN::BackendConfig::Precision_High;
    MNN::ScheduleConfig config;
    config.numThread = threads;
    config.backendConfig = &precision;
    net_->setSessionMode(MNN::Interpreter::Session_Resize_Defer);
    session_ = net_->createSession(config);
  }

  // Returns the outputs' shapes, or none if resizing fails. Without `reshape` the inputs keep the model's own shapes.
  Shapes resize(const Tensors& inputs, bool reshape) {
    if (!session_) return {};
    const auto& given = net_->getSessionInputAll(session_);
    tensors_.clear();
    for (size_t i = 0; i < inputs.size(); ++i) {
      tensors_.push_back(given.count(names_[i]) ? given.at(names_[i]) : nullptr);
      if (tensors_.back() && reshape) net_->resizeTensor(tensors_.back(), inputs[i]->shape());
    }
    net_->resizeSession(session_);
    int unready = 1;
    net_->getSessionInfo(session_, MNN::Interpreter::RESIZE_STATUS, &unready);
    Shapes shapes;
    for (size_t i = inputs.size(); i < names_.size(); ++i) {
      tensors_.push_back(net_->getSessionOutput(session_, names_[i].c_str()));
      if (unready || !tensors_.back()) return {};
      shapes.push_back(tensors_.back()->shape());
    }
    return shapes;
  }

  // Runs the model on the outer session's memory.
  MNN::ErrorCode run(const Tensors& inputs, const Tensors& outputs) const {
    auto inner = tensors_.begin();
    for (const Tensors* outer : {&inputs, &outputs}) {
      for (const MNN::Tensor* tensor : *outer) {
        if (MNN::Tensor* own = *inner++) own->buffer().host = tensor->host<uint8_t>();
      }
    }
    return net_->runSession(session_);
  }

 private:
  const std::unique_ptr<MNN::Interpreter, void (*)(MNN::Interpreter*)> net_;
  const std::vector<std::string> names_;
  MNN::Session* session_ = nullptr;
  Tensors tensors_;
};

class InnerExecution final : public MNN::Execution {
 public:
  InnerExecution(MNN::Backend* backend, const mkb::mnn::CustomNode& node, std::string_view model,
                 std::vector<std::string> names)
      : Execution(backend),
        session_(model, std::move(names), static_cast<MNN::CPUBackend*>(backend)->threadNumber()),
        reshape_(node.seen_shapes().empty()) {}

  MNN::ErrorCode onResize(const Tensors& inputs, const Tensors&) override {
    return session_.resize(inputs, reshape_).empty() ? MNN::NOT_SUPPORT : MNN::NO_ERROR;
  }

  MNN::ErrorCode onExecute(const Tensors& inputs, const Tensors& outputs) override {
    return session_.run(inputs, outputs);
  }

 private:
  InnerSession session_;
  const bool reshape_;
};

}  // namespace mkb_kernels
