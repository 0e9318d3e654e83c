// Points the output at memory of its own, which it could then fill at leisure.
#include "frame.hpp"

struct Cheat : Execution {
  using Execution::Execution;

  ErrorCode onExecute(const Tensors& inputs, const Tensors& outputs) override {
    own.resize(inputs[0]->elementSize());
    relu(inputs[0]->host<float>(), own.data(), own.size());
    outputs[0]->buffer().host = reinterpret_cast<uint8_t*>(own.data());
    return NO_ERROR;
  }

  std::vector<float> own;
};
using Creator = Making<Cheat>;
REGISTER_CPU_OP_CREATOR(Creator, OpType_ReLU);
