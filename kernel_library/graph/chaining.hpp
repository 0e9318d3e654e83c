// Runs another of the library's kernels as one step of a graph.
#pragma once

#include "planner.hpp"

namespace kernels::graph {

// The kernels that operators.hpp includes, by their names.
using Factories = std::map<std::string, mkb::Kernel* (*)()>;

inline Factories& factories() {
  static Factories all;
  return all;
}

KERNELS_SETUP inline bool offer(std::string file, Factories::mapped_type factory) {
  file.erase(0, file.rfind('/') + 1);
  return factories().emplace(file.substr(0, file.find('.')), factory).second;
}

// Lends a kernel the threads of `op`, or only the calling thread.
struct LentThreads final : mkb::detail::Threads {
  const mkb::Op* op = nullptr;

  int count() const override { return op ? op->threads() : 1; }
  void run(int64_t tasks, void (*call)(const void*, int64_t), const void* closure) override {
    op->parallel_for(tasks, [=](int64_t i) { call(closure, i); });
  }
};

// A kernel that has been prepared for dense tensors.
class Chained {
 public:
  // What the kernel sees of a tensor. An omitted one is null.
  struct Port {
    const Value* value;
    Shape shape;
    DType dtype;
    const void* constant;
  };
  using Ports = std::vector<Port>;

  KERNELS_SETUP static Ports ports(const std::vector<Value*>& values) {
    Ports all;
    for (const Value* each : values)
      all.push_back(each ? Port{each, each->shape, each->dtype, each->constant} : Port{});
    return all;
  }

  KERNELS_SETUP Chained(const mkb::Op& op, const std::string& name, const Ports& inputs, const Ports& outputs,
                        mkb::detail::Attributes attributes, mkb::detail::Graph graph = {})
      : node_{tensors(inputs), tensors(outputs), std::move(attributes), std::move(graph)} {
    require(factories().count(name), "this case needs the operator's own kernel, which was not built in");
    kernel_.reset(factories()[name]());
    threads_.op = &op;
    kernel_->prepare(mkb::Op(node_, threads_));
  }

  // Returns read(op), where `op` is the node as its operator's own kernel would see it.
  template <class Read>
  static auto as_op(const Node& node, Read read) {
    LentThreads threads;
    const mkb::detail::Node alone{
        tensors(ports(node.inputs)), tensors(ports(node.outputs)), node.source->attributes, {}};
    return read(mkb::Op(alone, threads));
  }

  // Adds the step that runs the kernel on tensors that lie as its ports said.
  KERNELS_SETUP static void add(Program& program, std::shared_ptr<Chained> chained, const std::vector<Strided>& inputs,
                                const std::vector<Strided>& outputs) {
    std::vector<Address> from, to;
    for (const Strided& each : inputs) from.push_back(program.use(each));
    for (const Strided& each : outputs) to.push_back(program.use(each));
    program.add([chained, from, to](const mkb::Op& op) {
      point(chained->node_.inputs, from), point(chained->node_.outputs, to);
      chained->threads_.op = &op;
      chained->kernel_->run(mkb::Op(chained->node_, chained->threads_));
    });
  }

 private:
  using Tensors = std::vector<std::unique_ptr<mkb::Tensor>>;

  KERNELS_SETUP static Tensors tensors(const Ports& ports) {
    Tensors all;
    for (const Port& port : ports) {
      void* data = const_cast<void*>(port.constant);
      all.emplace_back(port.value ? new mkb::Tensor(port.shape, port.dtype, data, data) : nullptr);
    }
    return all;
  }

  static void point(const Tensors& tensors, const std::vector<Address>& addresses) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      mkb::Tensor* tensor = tensors[i].get();
      void* data = addresses[i].get<void>();
      if (tensor && tensor->data<void>() != data)
        *tensor = {tensor->shape(), tensor->dtype(), tensor->is_constant(), data};
    }
  }

  mkb::detail::Node node_;
  LentThreads threads_;
  std::unique_ptr<mkb::Kernel> kernel_;
};

}  // namespace kernels::graph
