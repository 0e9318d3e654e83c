// A whole model, run as an app runs it: in any precision and layout, and so with its inputs and outputs copied.
#pragma once

#include "baseline/session.hpp"

namespace mkb {

class WholeModel {
 public:
  WholeModel(const Worker& worker, StockSession& session) : worker_(worker), session_(session) {}

  void prepare() {
    session_.open(worker_.config);
    session_.resize(worker_.config.inputs);
    for (const Slot& slot : worker_.arena.inputs) inputs_.push_back(port(slot));
    for (const Slot& slot : worker_.arena.outputs) outputs_.push_back(port(slot));
  }

  void copy_in() const {
    for (const Port& input : inputs_) input.own->copyFromHostTensor(input.shared);
  }

  void copy_out() const {
    for (const Port& output : outputs_) output.own->copyToHostTensor(output.shared);
  }

 private:
  struct Port {
    MNN::Tensor *own, *shared;
  };

  Port port(const Slot& slot) const {
    MNN::Tensor* own = &session_.tensor(*slot.spec);
    MNN::Tensor* shared = MNN::Tensor::createHostTensorFromDevice(own, false);
    bind(*shared, slot, true);
    return {own, shared};
  }

  const Worker& worker_;
  StockSession& session_;
  std::vector<Port> inputs_, outputs_;
};

}  // namespace mkb
