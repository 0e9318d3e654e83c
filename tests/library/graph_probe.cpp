// A kernel that says, by throwing, what the graph kernel's passes make of a graph.
#pragma GCC optimize("O0")
#include "graph/fusing.hpp"

using namespace kernels::graph;

struct Probe : mkb::Kernel {
  void prepare(const mkb::Op& op) override {
    Model model(op);
    Folded folded;
    Packings packings;
    analyse(model, folded);
    for (const Value* value : model.outputs) {
      const mkb::Tensor& expected = op.output(value->output);
      if (value->shape != expected.shape() || value->dtype != expected.dtype()) {
        throw std::runtime_error("misjudged " + value->name);
      }
    }
    fuse(model, op, folded, packings);
    std::string types;
    for (const Node* node : model.nodes) {
      if (!among(node->type, " Reshape Slice Split Squeeze Transpose ")) types += " " + node->type;
    }
    throw std::runtime_error("[" + types.substr(!types.empty(), 300) + "]");
  }

  void run(const mkb::Op&) override {}
};

MKB_KERNEL(Probe)
