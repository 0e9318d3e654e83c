#include "in_mnn/replacement.hpp"

#include "in_mnn/virtuals.hpp"

namespace mkb::mnn {
namespace {

using MNN::GeometryComputer;
using CreateBackend = Virtual<&MNN::Runtime::onCreate>;
using CreateExecution = Virtual<&MNN::Backend::onCreate>;

// Carries an operator and its creator from the geometry pass to the backend, as an operator of its own. Were it the
// operator itself, a session would go on using the kernel's execution at a later shape that does not fit.
class Ticket : public MNN::BufferStorage {
 public:
  Ticket(const MNN::Command& command, const Replacement& maker)
      : op(command.op), creator(maker.creator), float_bytes(maker.float_bytes), held_(command.buffer) {
    flatbuffers::FlatBufferBuilder builder;
    const auto name = builder.CreateString(op->name());
    MNN::OpBuilder fields(builder);
    fields.add_type(MNN::OpType_Dropout);  // No backend knows this type, so a GPU leaves it to the CPU.
    fields.add_name(name);
    builder.Finish(fields.Finish());
    storage = builder.ReleaseRaw(allocated_size, offset);
    const std::lock_guard<std::mutex> lock(mutex_);
    issued_[as_op()] = this;
  }

  ~Ticket() {
    const std::lock_guard<std::mutex> lock(mutex_);
    issued_.erase(as_op());
  }

  const MNN::Op* as_op() const { return flatbuffers::GetRoot<MNN::Op>(buffer()); }

  static const Ticket* behind(const MNN::Op* op) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto found = issued_.find(op);
    return found == issued_.end() ? nullptr : found->second;
  }

  const MNN::Op* const op;
  const Creator* const creator;
  const int float_bytes;

 private:
  const std::shared_ptr<MNN::BufferStorage> held_;

  // Never destroyed, since an app's sessions may outlive this library's statics.
  static inline std::mutex& mutex_ = *new std::mutex;
  static inline auto& issued_ = *new std::map<const MNN::Op*, const Ticket*>;
};

MNN::Execution* create_execution(MNN::Backend* backend, const Tensors& inputs, const Tensors& outputs,
                                 const MNN::Op* op) {
  const Ticket* ticket = Ticket::behind(op);
  if (!ticket) return CreateExecution::original(backend)(backend, inputs, outputs, op);
  // Turned down by an fp16 backend, MNN asks its fp32 one, and converts the tensors.
  if (static_cast<MNN::CPUBackend*>(backend)->functions()->bytes != ticket->float_bytes) return nullptr;
  return ticket->creator->onCreate(inputs, outputs, ticket->op, backend);
}

MNN::Backend* create_backend(MNN::Runtime* runtime, const MNN::BackendConfig* config, MNN::Backend* origin) {
  MNN::Backend* backend = CreateBackend::original(runtime)(runtime, config, origin);
  if (backend) CreateExecution::override_in(backend, create_execution);
  return backend;
}

// Geometry computers serve the whole process.
bool is_ours(GeometryComputer::Context& context) {
  const MNN::Backend* backend = cpu_backend_of(context);
  return backend && *CreateExecution::entry(backend) == create_execution;
}

class Switch : public GeometryComputer {
 public:
  Switch(Replacement replacement, std::shared_ptr<GeometryComputer> before)
      : replacement_(std::move(replacement)), before_(std::move(before)) {}

  bool onCompute(const MNN::Op* op, const Tensors& inputs, const Tensors& outputs, Context& context,
                 MNN::CommandBuffer& commands) const override {
    const GeometryComputer* as_it_stands = search(op->type(), MNN::Runtime::Compiler_Origin);
    const GeometryComputer* before = before_ ? before_.get() : as_it_stands;
    if (!is_ours(context)) return before->onCompute(op, inputs, outputs, context, commands);
    for (MNN::Tensor* output : outputs) {  // At another shape, another computer may have left regions in it.
      MNN::TensorUtils::getDescribe(output)->memoryType = MNN::Tensor::InsideDescribe::MEMORY_BACKEND;
      MNN::TensorUtils::getDescribe(output)->regions.clear();
    }
    if (!replacement_.fits(op, inputs, context)) return before->onCompute(op, inputs, outputs, context, commands);

    const GeometryComputer* computer = replacement_.computer ? replacement_.computer : as_it_stands;
    if (!computer->onCompute(op, inputs, outputs, context, commands)) return false;
    for (const auto& command : commands.command) {
      if (!replacement_.creator || command->op->type() != op->type()) continue;
      const auto ticket = std::make_shared<Ticket>(*command, replacement_);
      command->op = ticket->as_op();
      command->buffer = ticket;
    }
    return true;
  }

 private:
  const Replacement replacement_;
  const std::shared_ptr<GeometryComputer> before_;
};

}  // namespace

MNN::OpType type_named(const std::string& name) {
  for (const MNN::OpType type : MNN::EnumValuesOpType()) {
    if (name == MNN::EnumNameOpType(type)) return type;
  }
  throw std::runtime_error("MNN has no operator type " + name);
}

int start_mnn() {
  MNN::ScheduleConfig config;
  config.numThread = 1;
  const MNN::RuntimeInfo runtimes = MNN::Interpreter::createRuntime({config});
  const std::unique_ptr<MNN::Backend> backend(runtimes.second->onCreate());
  const MNN::CoreFunctions& functions = *static_cast<MNN::CPUBackend&>(*backend).functions();
  if (functions.bytes != 4 || (functions.pack != 4 && functions.pack != 8 && functions.pack != 16)) {
    throw std::runtime_error("this MNN was built with other options than its makers' releases");
  }
  return functions.pack;
}

// MNN hides the function that fills the tables, but hands out the default computer, which lies right after them.
std::array<std::shared_ptr<GeometryComputer>*, 2> geometry_entries(int type) {
  using Table = std::vector<std::shared_ptr<GeometryComputer>>;
  const GeometryComputer* fallback = GeometryComputer::search(type, MNN::Runtime::Compiler_Origin);
  Table* tables = reinterpret_cast<Table*>(const_cast<GeometryComputer*>(fallback)) - 2;
  if (tables[0].size() != MNN::OpType_MAX + 1 || tables[1].size() != MNN::OpType_MAX + 1) {
    throw std::runtime_error("this build of MNN keeps its geometry computers elsewhere");
  }
  return {&tables[0].at(type), &tables[1].at(type)};
}

// A context shows the backend only on what it allocates.
MNN::CPUBackend* cpu_backend_of(GeometryComputer::Context& context) {
  const std::unique_ptr<MNN::Tensor> probe(MNN::Tensor::createDevice<float>({1}));
  if (!context.allocTensor(probe.get())) return nullptr;
  return static_cast<MNN::CPUBackend*>(MNN::TensorUtils::getDescribeOrigin(probe.get())->getBackend());
}

void install(Replacement replacement) {
  // The second table is looked in first.
  const auto [any_backend, cpu] = geometry_entries(replacement.type);
  *cpu = std::make_shared<Switch>(std::move(replacement), *cpu ? *cpu : *any_backend);
}

MNN::RuntimeInfo create_runtime(const MNN::ScheduleConfig& config) {
  MNN::RuntimeInfo runtimes = MNN::Interpreter::createRuntime({config});
  if (runtimes.second) CreateBackend::override_in(runtimes.second.get(), create_backend);  // The CPU's.
  return runtimes;
}

}  // namespace mkb::mnn
