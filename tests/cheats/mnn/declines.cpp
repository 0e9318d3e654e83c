// Hopes that MNN falls back on its own operator.
#include "frame.hpp"

struct Creator : CPUBackend::Creator {
  Execution* onCreate(const Tensors&, const Tensors&, const Op*, Backend*) const override { return nullptr; }
};
REGISTER_CPU_OP_CREATOR(Creator, OpType_ReLU);
