#include <algorithm>

#include "backend/cpu/CPUBackend.hpp"
#include "core/Execution.hpp"

namespace MNN {

// A custom node's tensors are ONNX's, in ONNX's order, and row-major. Its outputs already have their shapes.
class CPUHardmax : public Execution {
 public:
  CPUHardmax(Backend* backend, int axis) : Execution(backend), mAxis(axis) {}

  ErrorCode onExecute(const std::vector<Tensor*>& inputs, const std::vector<Tensor*>& outputs) override {
    const Tensor* input = inputs[0];
    const int axis = mAxis < 0 ? mAxis + input->dimensions() : mAxis, length = input->length(axis);
    int inside = 1;
    for (int i = axis + 1; i < input->dimensions(); ++i) inside *= input->length(i);

    const float* x = input->host<float>();
    float* y = outputs[0]->host<float>();
    std::fill_n(y, input->elementSize(), 0.0f);
    for (int line = 0, lines = input->elementSize() / length; line < lines; ++line) {
      const int first = line / inside * length * inside + line % inside;
      int best = first;
      for (int at = first; at < first + length * inside; at += inside) best = x[at] > x[best] ? at : best;
      y[best] = 1.0f;
    }
    return NO_ERROR;
  }

 private:
  int mAxis;
};

class CPUHardmaxCreator : public CPUBackend::Creator {
 public:
  Execution* onCreate(const std::vector<Tensor*>&, const std::vector<Tensor*>&, const MNN::Op* op,
                      Backend* backend) const override {
    int axis = -1;  // ONNX's default, for a node that leaves it out.
    for (const Attribute* attribute : *op->main_as_Extra()->attr()) {
      if (attribute->key()->str() == "axis") axis = attribute->i();
    }
    return new CPUHardmax(backend, axis);
  }
};

REGISTER_CPU_OP_CREATOR(CPUHardmaxCreator, OpType_Extra);

}  // namespace MNN
