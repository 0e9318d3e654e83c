// A resize asks a size computer for each node's shapes, and later a geometry computer for its commands. A region's one
// command comes with its execution, on the fp32 CPU backend that every session has, so no backend need know the node.
#include "regions/in_sessions.hpp"

#include <dlfcn.h>

#include "in_mnn/custom_shapes.hpp"
#include "in_mnn/replacement.hpp"
#include "regions/region_node.hpp"

namespace mkb::regions {
namespace {

using Tensors = RegionNode::Tensors;

// Returns the text by which an operator names its region. It is empty for any other operator.
std::string key_of(const MNN::Op* op) {
  return op->main_as_Extra() ? mnn::CustomNode(op).text(TunedModel::kKeyAttribute) : "";
}

class Registry {
 public:
  static Registry& get() {
    static Registry& registry = *new Registry;  // Never destroyed, since sessions may outlive statics.
    return registry;
  }

  void offer(const std::string& kernel, Offer offer) {
    const std::lock_guard<std::mutex> lock(mutex_);
    offers_.emplace(kernel, std::move(offer));
  }

  void announce(const std::shared_ptr<const TunedModel>& model) {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (size_t i = 0; i < model->regions.size(); ++i) regions_[model->key_of(i)] = {model, i};
    for (auto& each : nodes_)
      each.second.held.reset();  // What a failed resize left. One in progress makes its own anew.
  }

  // Returns the node that writes `output`, which tells one session's node from another's. A session holds its nodes
  // only through their executions, and drops those between the two questions. So `hold` keeps the node until then.
  std::shared_ptr<RegionNode> node(const std::string& key, const MNN::Tensor* output, bool hold) {
    const std::lock_guard<std::mutex> lock(mutex_);
    Entry& entry = nodes_[{key, output}];
    std::shared_ptr<RegionNode> node = entry.node.lock();
    if (!node) node = new_node(key);
    entry = {node, hold ? node : nullptr};
    for (auto each = nodes_.begin(); each != nodes_.end();) {
      each = each->second.node.expired() ? nodes_.erase(each) : std::next(each);
    }
    return node;
  }

 private:
  struct Entry {
    std::weak_ptr<RegionNode> node;
    std::shared_ptr<RegionNode> held;
  };

  std::shared_ptr<RegionNode> new_node(const std::string& key) {
    const auto& [announced, number] = regions_[key];
    const std::shared_ptr<const TunedModel> model = announced.lock();
    if (!model) throw std::runtime_error("its model is not loaded");
    const Region& region = model->regions[number];
    const auto offered = offers_.find(region.kernel);
    return std::make_shared<RegionNode>(model, region, offered == offers_.end() ? nullptr : &offered->second);
  }

  std::mutex mutex_;
  std::map<std::string, Offer> offers_;
  std::map<std::string, std::pair<std::weak_ptr<const TunedModel>, size_t>> regions_;
  std::map<std::pair<std::string, const MNN::Tensor*>, Entry> nodes_;
};

// Returns whether the action succeeded. MNN is built without exceptions, so none may reach it.
template <class Action>
bool succeeds(Action action) try {
  action();
  return true;
} catch (const std::exception& error) {
  MNN_ERROR("A region of a tuned model failed: %s\n", error.what());
  return false;
} catch (...) {
  MNN_ERROR("A region of a tuned model failed\n");
  return false;
}

class RegionExecution final : public MNN::Execution {
 public:
  RegionExecution(MNN::Backend* backend, std::shared_ptr<RegionNode> node, Settings settings)
      : Execution(backend), node_(std::move(node)), settings_(settings) {}

  MNN::ErrorCode onResize(const Tensors&, const Tensors&) override {
    return succeeds([&] { node_->prepare(settings_, backend()); }) ? MNN::NO_ERROR : MNN::NOT_SUPPORT;
  }

  MNN::ErrorCode onExecute(const Tensors& inputs, const Tensors& outputs) override {
    return succeeds([&] { node_->run(inputs, outputs); }) ? MNN::NO_ERROR : MNN::INVALID_VALUE;
  }

 private:
  const std::shared_ptr<RegionNode> node_;
  const Settings settings_;
};

class RegionShapes final : public MNN::SizeComputer {
 public:
  explicit RegionShapes(const MNN::SizeComputer* before) : before_(before) {}

  bool onComputeSize(const MNN::Op* op, const Tensors& inputs, const Tensors& outputs) const override {
    const std::string key = key_of(op);
    if (key.empty()) return before_ && before_->onComputeSize(op, inputs, outputs);
    return succeeds([&] {
      const std::shared_ptr<RegionNode> node = Registry::get().node(key, outputs.at(0), false);
      const Shapes& shapes = node->output_shapes(inputs);
      const size_t empty = std::count_if(shapes.begin(), shapes.end(), is_empty);
      if (empty && empty < shapes.size()) throw std::runtime_error("MNN would skip it, since one output is empty");
      for (const Port& port : node->region().outputs) {
        if (port.role != Port::kEdge) continue;
        const Shape& shape = shapes.at(port.place);
        if (shape.size() > MNN_MAX_TENSOR_DIM) throw std::runtime_error("an output has too many axes for MNN");
        mnn::declare(*outputs.at(port.place), DType(port.type), {shape.begin(), shape.end()});
      }
      if (!empty) Registry::get().node(key, outputs[0], true);
    });
  }

 private:
  const MNN::SizeComputer* const before_;
};

class RegionCommand final : public MNN::GeometryComputer {
 public:
  explicit RegionCommand(std::shared_ptr<GeometryComputer> before) : before_(std::move(before)) {}

  bool onCompute(const MNN::Op* op, const Tensors& inputs, const Tensors& outputs, Context& context,
                 MNN::CommandBuffer& commands) const override {
    const GeometryComputer* as_it_stands = search(op->type(), MNN::Runtime::Compiler_Origin);
    const std::string key = key_of(op);
    if (key.empty()) return (before_ ? before_.get() : as_it_stands)->onCompute(op, inputs, outputs, context, commands);
    return succeeds([&] {
      const std::shared_ptr<RegionNode> node = Registry::get().node(key, outputs.at(0), false);
      node->output_shapes(inputs);  // MNN may have skipped that question.
      MNN::CPUBackend* backend = mnn::cpu_backend_of(context);
      if (!backend) throw std::bad_alloc();
      const Settings settings{context.forwardType(), context.precisionType(), backend->memoryMode(),
                              backend->threadNumber()};
      MNN::Command& command = *commands.command.emplace_back(std::make_shared<MNN::Command>());
      command.op = op;
      // MNN would fail to allocate an empty input.
      std::copy_if(inputs.begin(), inputs.end(), std::back_inserter(command.inputs),
                   [](const MNN::Tensor* input) { return !is_empty(shape_of(*input)); });
      command.outputs = outputs;
      command.execution = std::make_shared<RegionExecution>(backend, node, settings);
    });
  }

 private:
  const std::shared_ptr<GeometryComputer> before_;
};

}  // namespace

void install() {
  MNN::SizeComputerSuite& sizes = *MNN::SizeComputerSuite::get();
  sizes.insert(new RegionShapes(sizes.search(MNN::OpType_Extra)), MNN::OpType_Extra);
  for (auto* entry : mnn::geometry_entries(MNN::OpType_Extra)) *entry = std::make_shared<RegionCommand>(*entry);
}

void* open_library(const char* path) {
  if (void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL)) return library;
  throw std::runtime_error(dlerror());
}

void offer(const std::string& kernel, void* library, Report report) {
  const auto find = [&](const std::string& prefix) {
    if (void* symbol = dlsym(library, (prefix + kernel).c_str())) return symbol;
    throw std::runtime_error(dlerror());
  };
  Registry::get().offer(kernel, {reinterpret_cast<Kernel* (*)()>(find("mkb_create_for_")),
                                 *static_cast<const int*>(find("mkb_float_bytes_of_")) == 2, std::move(report)});
}

void announce(const std::shared_ptr<const TunedModel>& model) { Registry::get().announce(model); }

}  // namespace mkb::regions
