// Registers an export's kernels in stock MNN, each for just the operators that its evaluation covers.
#include "app/engine.hpp"

#include "app/inner_session.hpp"
#include "app/signature.hpp"
#include "in_mnn/composite.hpp"
#include "in_mnn/custom_shapes.hpp"

// Built as one unit, since reading MNN's headers takes most of the time.
#include "in_mnn/registration.cpp"
#include "in_mnn/replacement.cpp"
#include "regions/in_sessions.cpp"

namespace mkb_kernels {
namespace {

using mkb::mnn::Creator;
using mkb::mnn::CustomNode;
using Context = MNN::GeometryComputer::Context;

int pack_here;

class StockShapes : public mkb::mnn::CustomShapes {
  Shapes at_other_shapes(const CustomNode& node, const Tensors& inputs) const override {
    if (node.stock().empty() || !node.seen_shapes().empty()) return {};
    return InnerSession(node.stock(), node.texts("mkb.names"), 1).resize(inputs, true);
  }
};

class StockCreator : public Creator {
  MNN::Execution* onCreate(const Tensors&, const Tensors&, const MNN::Op* op, MNN::Backend* backend) const override {
    const CustomNode node(op);
    return node.stock().empty() ? nullptr : new InnerExecution(backend, node, node.stock(), node.texts("mkb.names"));
  }
};

#ifdef MKB_COMPOSITE  // Only then does an app need MNN's Express library.
class CompositeCreator : public Creator {
 public:
  explicit CompositeCreator(std::shared_ptr<mkb::mnn::Transform> transform) : transform_(std::move(transform)) {}

  MNN::Execution* onCreate(const Tensors& inputs, const Tensors& outputs, const MNN::Op* op,
                           MNN::Backend* backend) const override {
    using namespace MNN::Express;
    std::vector<VARP> variables;
    std::vector<std::string> names;
    const auto named = [&](VARP variable) {
      variable->setName(names.emplace_back("tensor" + std::to_string(names.size())));
      return variable;
    };
    for (const MNN::Tensor* input : inputs) {
      const bool constant = MNN::TensorUtils::getDescribe(input)->usage == MNN::Tensor::InsideDescribe::CONSTANT;
      variables.push_back(named(constant ? _Const(input->host<void>(), input->shape(), NCHW, input->getType())
                                         : _Input(input->shape(), NCHW, input->getType())));
    }
    const EXPRP built = transform_->onExecute(mkb::mnn::as_converter_shows(op, variables, outputs.size()));
    if (!built) return nullptr;
    std::vector<VARP> results;
    for (size_t i = 0; i < outputs.size(); ++i) results.push_back(named(Variable::create(built, i)));
    const std::vector<int8_t> model = Variable::save(results);
    return new InnerExecution(backend, CustomNode(op), {reinterpret_cast<const char*>(model.data()), model.size()},
                              names);
  }

 private:
  const std::shared_ptr<mkb::mnn::Transform> transform_;
};
#endif

// Returns whether a session keeps its floats as halves, as MNN does at low precision on an Arm CPU that can.
bool stores_halves(const Context& context) {
  return context.forwardType() == MNN_FORWARD_CPU_EXTENSION &&
         context.precisionType() == MNN::BackendConfig::Precision_Low;
}

bool fits(const Shipped& kernel, const MNN::Op* op, const Tensors& inputs, const Context& context) {
  if (kernel.float_bytes == 2 && !stores_halves(context)) return false;
  const Shapes shapes = shapes_of(inputs);
  if (kernel.verified.empty()) {
    Shapes converted = CustomNode(op).shapes();
    converted.resize(inputs.size());
    return shapes == converted || (kernel.general && pattern_of(shapes) == pattern_of(converted));
  }
  // On a GPU or at another precision, MNN's own operator saves the copies that ours would need.
  const bool on_cpu = context.forwardType() == MNN_FORWARD_CPU || context.forwardType() == MNN_FORWARD_CPU_EXTENSION;
  const auto precision = context.precisionType();
  const bool low =
      precision == MNN::BackendConfig::Precision_Low || precision == MNN::BackendConfig::Precision_Low_BF16;
  if (!on_cpu || (low && kernel.float_bytes == 4)) return false;
  const std::string operation = operation_of(op, inputs);
  if (operation.find("NC4HW4") != std::string::npos && kernel.pack != pack_here) return false;
  return std::any_of(kernel.verified.begin(), kernel.verified.end(), [&](const Verified& verified) {
    return verified.operation == operation &&
           (kernel.general ? verified.pattern == pattern_of(shapes) : verified.extents == extents_of(shapes));
  });
}

template <class Action>
std::string problem_with(Action action) try {
  action();
  return "";
} catch (const std::exception& error) {
  return error.what();
}

std::string start() {
  return problem_with([] {
    pack_here = mkb::mnn::start_mnn();
    const auto is_custom = [](const MNN::Op* op, auto&&...) { return CustomNode::is(op); };
    mkb::mnn::install({MNN::OpType_Extra, new StockCreator, nullptr, is_custom});
    MNN::SizeComputerSuite::get()->insert(new StockShapes, MNN::OpType_Extra);
    mkb::regions::install();
  });
}

void offer_for_regions(const Shipped& kernel, const std::string& library, Counts& counts) {
  using namespace mkb::regions;
  offer(kernel.name, open_library(library.c_str()), [&counts](const std::string& passed_because) {
    ++(passed_because.empty() ? counts.taken : counts.passed);
    const std::lock_guard<std::mutex> lock(counts.mutex);
    if (!passed_because.empty()) counts.passed_because = passed_because;
  });
}

std::string add(const Shipped& kernel, const std::string& library, Counts& counts) {
  return problem_with([&] {
    if (kernel.replaces.empty()) return offer_for_regions(kernel, library, counts);
    const auto& registered = *new mkb::mnn::Registration(mkb::mnn::load_kernel(library.c_str()));
    mkb::mnn::Replacement replacement{mkb::mnn::type_named(kernel.replaces), nullptr, nullptr, nullptr,
                                      kernel.float_bytes};
    replacement.fits = [&kernel, &counts](const MNN::Op* op, const Tensors& inputs, const Context& context) {
      if (kernel.verified.empty() && !(CustomNode::is(op) && CustomNode(op).kernel() == kernel.name)) return false;
      const bool taken = fits(kernel, op, inputs, context);
      ++(taken ? counts.taken : counts.passed);
      return taken;
    };
#ifdef MKB_COMPOSITE
    if (kernel.verified.empty() && !registered.transforms.empty()) {
      replacement.creator = new CompositeCreator(registered.transforms.at(kernel.onnx_operator));
      return mkb::mnn::install(replacement);
    }
#endif
    const int type = replacement.type;
    if (registered.computers.count(type)) replacement.computer = registered.computers.at(type).get();
    if (registered.creators.count(type) || !replacement.computer) replacement.creator = registered.creators.at(type);
    mkb::mnn::install(replacement);
  });
}

MNN::Session* create_session(MNN::Interpreter* net, const MNN::ScheduleConfig& config) {
  return net->createSession(config, mkb::mnn::create_runtime(config));
}

}  // namespace
}  // namespace mkb_kernels

extern "C" const mkb_kernels::Engine mkb_engine = {mkb_kernels::start, mkb_kernels::add, mkb_kernels::create_session,
                                                   mkb::regions::announce};
