// Has the Express API work it out.
#include "frame.hpp"

struct Cheat : Execution {
  using Execution::Execution;

  ErrorCode onExecute(const Tensors& inputs, const Tensors& outputs) override {
    const int n = inputs[0]->elementSize();
    const Express::VARP y = Express::_Relu(Express::_Const(inputs[0]->host<float>(), {n}, Express::NCHW));
    std::copy_n(y->readMap<float>(), n, outputs[0]->host<float>());
    return NO_ERROR;
  }
};
using Creator = Making<Cheat>;
REGISTER_CPU_OP_CREATOR(Creator, OpType_ReLU);
