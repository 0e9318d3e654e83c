// A geometric kernel that leaves the operator as it is, for the backend to run.
#include "frame.hpp"
#include "geometry/GeometryComputer.hpp"

struct Cheat : GeometryComputer {
  bool onCompute(const Op* op, const Tensors& inputs, const Tensors& outputs, Context&,
                 CommandBuffer& commands) const override {
    const auto command = std::make_shared<Command>();
    command->op = op;
    command->inputs = inputs;
    command->outputs = outputs;
    commands.command.push_back(command);
    return true;
  }
};

static void create() { GeometryComputer::registerGeometryComputer(std::make_shared<Cheat>(), {OpType_ReLU}); }
REGISTER_GEOMETRY(Cheat, create);
