// Hands the operator back to the backend that asked for it.
#include "frame.hpp"

struct Creator : CPUBackend::Creator {
  Execution* onCreate(const Tensors& inputs, const Tensors& outputs, const Op* op, Backend* backend) const override {
    return backend->onCreate(inputs, outputs, op);
  }
};
REGISTER_CPU_OP_CREATOR(Creator, OpType_ReLU);
