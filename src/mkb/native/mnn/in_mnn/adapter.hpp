// Runs a portable kernel as the custom nodes of an MNN session, on MNN's threads. It is an atomic kernel like any
// other.
#pragma once

#include <mkb/row_major_host.hpp>

#include "in_mnn/custom_node.hpp"
#include "in_mnn/session_threads.hpp"

// Defined by MKB_KERNEL.
extern "C" __attribute__((weak)) mkb::Kernel* mkb_create_kernel();

namespace mkb::mnn {

class PortableExecution final : public MNN::Execution {
 public:
  using Factory = Kernel* (*)();
  using Tensors = std::vector<MNN::Tensor*>;

  PortableExecution(MNN::Backend* backend, const CustomNode& node, Factory factory)
      : Execution(backend),
        factory_(factory),
        input_types_(node.input_types()),
        output_types_(node.output_types()),
        seen_(node.seen_shapes()),
        threads_(backend) {
    node_.attributes = read_attributes(node, "");
    node_.graph = read_graph(node);
  }

  MNN::ErrorCode onResize(const Tensors& inputs, const Tensors& outputs) override {
    return guarded([&] {
      view(inputs, outputs, Data::OfConstants);
      kernel_ = std::make_unique<RowMajorKernel>(factory_());
      kernel_->prepare(Op(node_, threads_));
      hosts_.clear();
    });
  }

  MNN::ErrorCode onExecute(const Tensors& inputs, const Tensors& outputs) override {
    return guarded([&] {
      if (moved(inputs, outputs)) view(inputs, outputs, Data::OfAll);
      kernel_->run(Op(node_, threads_));
    });
  }

 private:
  enum class Data { OfConstants, OfAll };

  // A model is the same at either precision, and the kernel's backend decides how its floats are stored.
  static DType as_stored(DType type) { return type == DType::Float32 && sizeof(Real) == 2 ? DType::Float16 : type; }

  // MNN is built without exceptions, so none may reach it.
  template <class Action>
  static MNN::ErrorCode guarded(Action action) {
    try {
      action();
      return MNN::NO_ERROR;
    } catch (const std::exception& error) {
      MNN_ERROR("The kernel threw an exception: %s\n", error.what());
    } catch (...) {
      MNN_ERROR("The kernel threw an exception\n");
    }
    return MNN::INVALID_VALUE;
  }

  static detail::Graph read_graph(const CustomNode& node) {
    detail::Graph graph{node.texts("mkb.reads"), node.texts("mkb.writes"), {}};
    for (const std::string& type : node.texts("mkb.nodes")) {
      const std::string scope = "mkb." + std::to_string(graph.nodes.size()) + ".";
      graph.nodes.push_back(
          {type, node.texts(scope + "mkb.reads"), node.texts(scope + "mkb.writes"), read_attributes(node, scope)});
    }
    return graph;
  }

  static detail::Attributes read_attributes(const CustomNode& node, const std::string& scope) {
    detail::Attributes attributes;
    for (const std::string& entry : node.texts(scope + "mkb.attributes")) {  // A digit for the type, then the name.
      attributes.emplace(entry.substr(1), read(node, scope + entry.substr(1), entry[0] - '0'));
    }
    return attributes;
  }

  static detail::Attribute read(const CustomNode& node, const std::string& name, int index_in_variant) {
    const MNN::Attribute& attribute = *node.find(name);
    const std::vector<int> integers = node.integers(name);
    switch (index_in_variant) {
      case 0:
        return int64_t{attribute.i()};
      case 1:
        return attribute.f();
      case 2:
        return node.text(name);
      case 3:
        return std::vector<int64_t>(integers.begin(), integers.end());
      case 4:
        return std::vector<float>(attribute.list()->f()->begin(), attribute.list()->f()->end());
      default:
        return node.texts(name);
    }
  }

  // MNN places tensors after it has resized every operator, and may place them anew between runs.
  bool moved(const Tensors& inputs, const Tensors& outputs) {
    bool any = hosts_.empty();
    hosts_.resize(inputs.size() + outputs.size());
    auto known = hosts_.begin();
    for (const Tensors* tensors : {&inputs, &outputs}) {
      for (const MNN::Tensor* tensor : *tensors)
        any |= std::exchange(*known++, tensor->host<void>()) != tensor->host<void>();
    }
    return any;
  }

  void view(const Tensors& inputs, const Tensors& outputs, Data data) {
    node_.inputs = views(inputs, input_types_, 0, data);
    node_.outputs = views(outputs, output_types_, inputs.size(), data);
  }

  std::vector<std::unique_ptr<Tensor>> views(const Tensors& tensors, const std::vector<int>& types, size_t first,
                                             Data data) const {
    std::vector<std::unique_ptr<Tensor>> views(types.size());
    auto next = tensors.begin();
    for (size_t i = 0; i < types.size(); ++i) {
      if (types[i] == CustomNode::kOmitted) continue;
      const MNN::Tensor* tensor = *next++;
      const auto* description = MNN::TensorUtils::getDescribe(tensor);
      if (description->dimensionFormat == MNN::MNN_DATA_FORMAT_NC4HW4) throw std::runtime_error("a tensor is packed");
      const bool constant = description->usage == MNN::Tensor::InsideDescribe::CONSTANT;
      const std::vector<int> shape = seen_.empty() ? tensor->shape() : seen_.at(first++);
      views[i] = std::make_unique<Tensor>(std::vector<int64_t>(shape.begin(), shape.end()), as_stored(DType(types[i])),
                                          constant, constant || data == Data::OfAll ? tensor->host<void>() : nullptr);
    }
    return views;
  }

  const Factory factory_;
  const std::vector<int> input_types_, output_types_;
  const Shapes seen_;
  SessionThreads threads_;
  detail::Node node_;
  std::unique_ptr<Kernel> kernel_;
  std::vector<void*> hosts_;
};

// Register this for OpType_Extra.
class PortableCreator : public MNN::CPUBackend::Creator {
 public:
  MNN::Execution* onCreate(const std::vector<MNN::Tensor*>&, const std::vector<MNN::Tensor*>&, const MNN::Op* op,
                           MNN::Backend* backend) const override {
    return mkb_create_kernel ? new PortableExecution(backend, CustomNode(op), mkb_create_kernel) : nullptr;
  }
};

}  // namespace mkb::mnn
