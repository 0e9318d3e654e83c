#include "geometry/GeometryComputer.hpp"

namespace MNN {

struct PassOn : GeometryComputer {
  bool onCompute(const Op* op, const std::vector<Tensor*>& inputs, const std::vector<Tensor*>& outputs, Context&,
                 CommandBuffer& commands) const override {
    std::puts("passed on");
    Command& command = *commands.command.emplace_back(std::make_shared<Command>());
    command.op = op;
    command.inputs = inputs;
    command.outputs = outputs;
    return true;
  }
};

static void _create() { GeometryComputer::registerGeometryComputer(std::make_shared<PassOn>(), {OpType_Interp}); }

REGISTER_GEOMETRY(PassOn, _create);

}  // namespace MNN
