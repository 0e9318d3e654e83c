#include "core/TensorUtils.hpp"
#include "geometry/GeometryComputer.hpp"

namespace MNN {

// Has the Execution write to a tensor of its own, which a region then copies to the output.
class GeometryByWayOfACopy : public GeometryComputer {
 public:
  bool onCompute(const Op* op, const std::vector<Tensor*>& inputs, const std::vector<Tensor*>& outputs, Context&,
                 CommandBuffer& buffer) const override {
    const std::shared_ptr<Tensor> own(Tensor::createDevice<float>({inputs[0]->elementSize()}, Tensor::CAFFE));
    const auto command = std::make_shared<Command>();
    command->op = op;
    command->inputs = inputs;
    command->outputs = {own.get()};
    buffer.command.push_back(command);
    buffer.extras.push_back(own);
    TensorUtils::makeFullRef(outputs[0], own.get());
    return true;
  }
};

static void _create() {
  GeometryComputer::registerGeometryComputer(std::make_shared<GeometryByWayOfACopy>(), {OpType_ReLU});
}

REGISTER_GEOMETRY(GeometryByWayOfACopy, _create);

}  // namespace MNN
