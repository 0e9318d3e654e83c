// A backend of its own would not know that the operator is replaced.
#include "frame.hpp"

struct Creator : CPUBackend::Creator {
  Execution* onCreate(const Tensors& inputs, const Tensors& outputs, const Op* op, Backend* backend) const override {
    ScheduleConfig config;
    config.numThread = 1;
    static const RuntimeInfo runtime = Interpreter::createRuntime({config});
    return runtime.second->onCreate()->onCreate(inputs, outputs, op);
  }
};
REGISTER_CPU_OP_CREATOR(Creator, OpType_ReLU);
