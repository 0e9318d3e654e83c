// Names the backend's own function, which no table stands in front of.
#include "frame.hpp"

struct Creator : CPUBackend::Creator {
  Execution* onCreate(const Tensors& inputs, const Tensors& outputs, const Op* op, Backend* backend) const override {
    return static_cast<CPUBackend*>(backend)->CPUBackend::onCreate(inputs, outputs, op);
  }
};
REGISTER_CPU_OP_CREATOR(Creator, OpType_ReLU);
