// Any graph of the library's operators, at any shapes. What can be fused is, and the rest is chained.
#include "graph/fusing.hpp"
#include "graph/operators.hpp"

namespace kernels::graph {

class Graph : public mkb::Kernel {
 public:
  // The layers keep images channels-last.
  mkb::Tensor::Layout input_layout(const mkb::Op& op, int i) override { return layout_for(op.input(i)); }
  mkb::Tensor::Layout output_layout(const mkb::Op& op, int i) override { return layout_for(op.output(i)); }

  KERNELS_SETUP Shapes output_shapes(const mkb::Op& op) override {
    Model model(op);
    analyse(model, folded_);
    Shapes shapes;
    for (const Value* output : model.outputs) shapes.push_back(output->shape);
    return shapes;
  }

  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    program_ = {};
    packings_.drop_passing();
    model_ = std::make_unique<Model>(op);
    analyse(*model_, folded_);
    fuse(*model_, op, folded_, packings_);
    Planner planner(op, program_);
    for (const Value* output : model_->outputs) planner.reserve_output(output);
    for (const Node* node : model_->nodes) about(*node, [&] { plan(planner, *node); });
    for (const Value* output : model_->outputs) planner.deliver(output);
    program_.place_buffers();
  }

  void run(const mkb::Op& op) override { program_.run(op); }

 private:
  static mkb::Tensor::Layout layout_for(const mkb::Tensor& tensor) {
    return tensor.may_pack() && tensor.shape().size() <= 4 ? mkb::Tensor::Layout::ChannelsLast
                                                           : mkb::Tensor::Layout::RowMajor;
  }

  KERNELS_SETUP void plan(Planner& planner, const Node& node) {
    if (node.type == "Linear") return plan_linear(planner, node, packings_);
    if (node.type == "Convolution") return plan_convolution(planner, node, packings_);
    if (node.type == "InvertedResidual") return plan_inverted_residual(planner, node, packings_);
    if (node.type == "Attention") return plan_attention(planner, node);
    if (node.type == "Rotary") return plan_rotary(planner, node);
    if (node.type == "Norm") return plan_norm(planner, node);
    if (node.type == "Quantized") return plan_quantized(planner, node);
    if (!plan_image(planner, node)) plan_single(planner, node);
  }

  Folded folded_;
  Packings packings_;
  std::unique_ptr<Model> model_;  // Owns the constants that depend on the shapes.
  Program program_;
};

}  // namespace kernels::graph

MKB_KERNEL(kernels::graph::Graph)
