// PRelu on packed tensors.
#include "backend/cpu/CPUBackend.hpp"
#include "backend/cpu/compute/CommonOptFunction.h"

namespace MNN {

struct PackedPRelu : Execution {
  PackedPRelu(Backend* backend, const Op* op) : Execution(backend), slopes(op->main_as_PRelu()->slope()) {}

  ErrorCode onExecute(const std::vector<Tensor*>& inputs, const std::vector<Tensor*>& outputs) override {
    const int pack = static_cast<CPUBackend*>(backend())->functions()->pack;
    const int area = inputs[0]->batch() * inputs[0]->height() * inputs[0]->width();
    for (int channel = 0; channel < inputs[0]->channel(); ++channel) {
      for (int at = 0; at < area; ++at) {
        const int index = (channel / pack * area + at) * pack + channel % pack;
        const float x = inputs[0]->host<float>()[index];
        outputs[0]->host<float>()[index] = x < 0 ? x * slopes->Get(channel) : x;
      }
    }
    return NO_ERROR;
  }

  const flatbuffers::Vector<float>* slopes;
};

struct PackedPReluCreator : CPUBackend::Creator {
  Execution* onCreate(const std::vector<Tensor*>&, const std::vector<Tensor*>&, const Op* op,
                      Backend* backend) const override {
    return new PackedPRelu(backend, op);
  }
};

REGISTER_CPU_OP_CREATOR(PackedPReluCreator, OpType_PReLU);

}  // namespace MNN
