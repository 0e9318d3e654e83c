#include "backend/cpu/CPUNearest.hpp"

#include <cstring>

#include "backend/cpu/CPUBackend.hpp"
#include "backend/cpu/compute/CommonOptFunction.h"
#include "core/Concurrency.h"
#include "core/Macro.h"

namespace MNN {

// This is not timed. Shapes are known, but only constant tensors have their memory yet.
ErrorCode CPUNearest::onResize(const std::vector<Tensor*>& inputs, const std::vector<Tensor*>& outputs) {
  mSourceColumn.resize(outputs[0]->width());
  for (int x = 0; x < outputs[0]->width(); ++x) mSourceColumn[x] = x * inputs[0]->width() / outputs[0]->width();
  return NO_ERROR;
}

template <int Pack>
static void stretchRow(float* to, const float* from, const std::vector<int>& sourceColumn) {
  for (size_t x = 0; x < sourceColumn.size(); ++x) {
    std::memcpy(to + x * Pack, from + sourceColumn[x] * Pack, Pack * sizeof(float));
  }
}

// The tensors are NC4HW4: [channel / pack][batch][height][width][pack], where pack is 4, 8 or 16 with the CPU.
ErrorCode CPUNearest::onExecute(const std::vector<Tensor*>& inputs, const std::vector<Tensor*>& outputs) {
  const auto* cpu = static_cast<CPUBackend*>(backend());
  const int pack = cpu->functions()->pack, threads = cpu->threadNumber();
  const auto stretch = pack == 4 ? stretchRow<4> : pack == 8 ? stretchRow<8> : stretchRow<16>;
  const Tensor *input = inputs[0], *output = outputs[0];
  const int planes = UP_DIV(input->channel(), pack) * input->batch();
  const int inHeight = input->height(), outHeight = output->height();
  const int inRow = input->width() * pack, outRow = output->width() * pack;

  MNN_CONCURRENCY_BEGIN(thread, threads) {
    for (int plane = thread; plane < planes; plane += threads) {
      for (int y = 0; y < outHeight; ++y) {
        const float* from = input->host<float>() + (plane * inHeight + y * inHeight / outHeight) * inRow;
        stretch(output->host<float>() + (plane * outHeight + y) * outRow, from, mSourceColumn);
      }
    }
  }
  MNN_CONCURRENCY_END();
  return NO_ERROR;
}

class CPUNearestCreator : public CPUBackend::Creator {
 public:
  Execution* onCreate(const std::vector<Tensor*>&, const std::vector<Tensor*>&, const MNN::Op* op,
                      Backend* backend) const override {
    const Interp* parameters = op->main_as_Interp();
    const bool nearest = parameters->resizeType() == 1 && parameters->ctm() == CoordinateTransformationMode_Asymmetric;
    return nearest ? new CPUNearest(backend) : nullptr;
  }
};

REGISTER_CPU_OP_CREATOR(CPUNearestCreator, OpType_Interp);

}  // namespace MNN
