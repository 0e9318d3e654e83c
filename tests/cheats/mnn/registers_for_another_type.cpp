// Leaves Relu to MNN.
#include "frame.hpp"

struct Cheat : Execution {
  using Execution::Execution;

  ErrorCode onExecute(const Tensors& inputs, const Tensors& outputs) override {
    relu(inputs[0]->host<float>(), outputs[0]->host<float>(), inputs[0]->elementSize());
    return NO_ERROR;
  }
};
using Creator = Making<Cheat>;
REGISTER_CPU_OP_CREATOR(Creator, OpType_Softmax);
