#include "backend/cpu/CPUFloorAtZero.hpp"

#include "backend/cpu/CPUBackend.hpp"

namespace MNN {

ErrorCode CPUFloorAtZero::onExecute(const std::vector<Tensor*>& inputs, const std::vector<Tensor*>& outputs) {
  const float* x = inputs[0]->host<float>();
  float* y = outputs[0]->host<float>();
  const int n = inputs[0]->elementSize();
  for (int i = 0; i < n; ++i) y[i] = x[i] > 0 ? x[i] : 0;
  return NO_ERROR;
}

class CPUFloorAtZeroCreator : public CPUBackend::Creator {
 public:
  Execution* onCreate(const std::vector<Tensor*>&, const std::vector<Tensor*>&, const Op*,
                      Backend* backend) const override {
    return new CPUFloorAtZero(backend);
  }
};

REGISTER_CPU_OP_CREATOR(CPUFloorAtZeroCreator, OpType_ReLU);

}  // namespace MNN
