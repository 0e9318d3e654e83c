// Hosts a kernel of the mnn form as a worker: in a session of stock MNN, in the place of MNN's own operator.
// Like the baseline it is a library with a C entry point. The kernel first runs inside the sandbox.
#include <dlfcn.h>
#include <stdio_ext.h>

#include <MNN/expr/ExecutorScope.hpp>
#include <numeric>

#include "baseline/widened_edges.hpp"
#include "host/assignment.hpp"
#include "host/packed_edges.hpp"
#include "host/withhold.hpp"
#include "in_mnn/composite.hpp"
#include "in_mnn/custom_shapes.hpp"
#include "in_mnn/replacement.hpp"
#include "worker/crash_handler.hpp"
#include "worker/sampler.hpp"

// Built as one unit, since reading MNN's headers takes most of the time.
#define MKB_COMPOSITE
#include "in_mnn/registration.cpp"
#include "in_mnn/replacement.cpp"

namespace mkb::mnn {
namespace {

std::string spelled(int type) { return "OpType_" + name_in(MNN::EnumValuesOpType(), type, MNN::EnumNameOpType); }

class Host : Creator, MNN::GeometryComputer {
 public:
  // All that reads a file or starts a thread happens here, before the sandbox forbids it.
  Host(const Worker& worker, Assignment assignment) : assignment_(std::move(assignment)), worker_(worker) {
    the_host_ = this;
    if (std::strcmp(MNN::getVersion(), MNN_VERSION) != 0) {
      throw std::runtime_error(std::string("this is MNN ") + MNN::getVersion() + ", not " MNN_VERSION);
    }
    MNN::Express::ExecutorScope::Current();
    MNN::SizeComputerSuite::get()->insert(new CustomShapes, MNN::OpType_Extra);
    precision_.precision =
        worker.config.low_precision ? MNN::BackendConfig::Precision_Low : MNN::BackendConfig::Precision_High;
    schedule_.backendConfig = &precision_;
    schedule_.numThread = worker.config.threads;
    runtime_ = create_runtime(schedule_);
    meet_threads();
    if (assignment_.withheld.empty()) return;
    Withheld::install(assignment_.withheld, precision_, [] {
      the_host_->reject("handed the work to MNN's own " + the_host_->assignment_.withheld + ", which it is to replace");
    });
  }

  void load(const char* kernel) {
    registered_ = load_kernel(kernel);
    const MNN::OpType type = type_named(assignment_.replaced);
    const auto always = [](auto&&...) { return true; };
    if (registered_.transforms.count(assignment_.onnx_operator)) return;
    const bool atomic = registered_.creators.count(type), geometric = registered_.computers.count(type);
    const int float_bytes = worker_.config.low_precision ? 2 : 4;
    if (atomic || geometric)
      return install({type, atomic ? this : nullptr, geometric ? this : nullptr, always, float_bytes});

    std::string others;
    for (const auto& entry : registered_.creators) others += ", " + spelled(entry.first);
    for (const auto& entry : registered_.computers) others += ", " + spelled(entry.first);
    for (const auto& entry : registered_.transforms) others += ", a transform of " + entry.first;
    const std::string transform =
        assignment_.onnx_operator.empty() ? "" : "a transform of " + assignment_.onnx_operator + ", or ";
    reject((others.empty() ? "registers nothing" : "registers for" + others.substr(1)) +
           ", so it would never run; this task takes " + transform + "a kernel for " + spelled(type));
  }

  void prepare() {
    if (assignment_.model.empty()) fail("could not be tried, as MNN cannot convert this shape");
    const auto transform = registered_.transforms.find(assignment_.onnx_operator);
    if (transform != registered_.transforms.end()) {
      called_ = true;
      assignment_.model = with_packed_edges(apply_transform(assignment_.model, *transform->second), worker_.config);
    }
    net_ = MNN::Interpreter::createFromBuffer(assignment_.model.data(), assignment_.model.size());
    session_ = net_ ? net_->createSession(schedule_, runtime_) : nullptr;
    int unready = 1;
    if (session_) net_->getSessionInfo(session_, MNN::Interpreter::RESIZE_STATUS, &unready);
    if (declined_) reject("turned the operator down (" + std::string(declined_) + "), so it never ran");
    if (unready) fail("left MNN unable to resize the session; see what MNN printed");
    if (!called_ && assignment_.required)
      reject("was never called: the model has no operator of type " + assignment_.replaced);

    const auto &inputs = net_->getSessionInputAll(session_), &outputs = net_->getSessionOutputAll(session_);
    for (const Slot& slot : worker_.arena.inputs) {
      if (slot.spec->role == Role::Input && inputs.count(slot.spec->name)) bind(inputs.at(slot.spec->name), slot);
    }
    for (const Slot& slot : worker_.arena.outputs) {
      if (slot.spec->role != Role::Output) continue;
      if (!outputs.count(slot.spec->name)) fail("left the session with no output '" + slot.spec->name + "'");
      bind(outputs.at(slot.spec->name), slot);
    }
  }

  void run() {
    widened_.widen_inputs();
    if (const int code = net_->runSession(session_))
      fail("made the session fail with error code " + std::to_string(code));
    widened_.narrow_outputs();
  }

  // Returns the time of each of the session's commands, in one run.
  std::vector<Worker::OperatorTime> run_in_steps() {
    std::vector<Worker::OperatorTime> times;
    int64_t start = 0;
    const auto before = [&](const Tensors&, const MNN::OperatorInfo*) {
      start = now_ns();
      return true;
    };
    const auto after = [&](const Tensors&, const MNN::OperatorInfo* command) {
      const int64_t elapsed = now_ns() - start;
      const bool own = command->type() == MNN::EnumNameOpType(MNN::OpType_Dropout);  // See Ticket.
      times.push_back({command->name(), own ? "the kernel's Execution" : command->type(), elapsed});
      return true;
    };
    net_->runSessionWithCallBackInfo(session_, before, after, true);
    return times;
  }

 private:
  // Waits until each of MNN's threads has started and is watched by the crash handler. A thread makes system calls as
  // it starts, which the sandbox would refuse later.
  void meet_threads() const {
    const std::unique_ptr<MNN::CPUBackend> backend(
        static_cast<MNN::CPUBackend*>(runtime_.second->onCreate(&precision_)));
    MNN::ThreadPool::TASK watch([](int) { CrashHandler::watch_this_thread(); }, backend->threadNumber());
    runtime_.second->onConcurrencyBegin();
    backend->enqueue(watch);
    runtime_.second->onConcurrencyEnd();
  }

  // MNN reaches the kernel only through onCreate and onCompute, which is how the host knows that the kernel ran.
  MNN::Execution* onCreate(const Tensors& inputs, const Tensors& outputs, const MNN::Op* op,
                           MNN::Backend* backend) const override {
    called_ = true;
    MNN::Execution* execution = registered_.creators.at(op->type())->onCreate(inputs, outputs, op, backend);
    if (!execution) declined_ = "its creator returned null";
    return execution;
  }

  bool onCompute(const MNN::Op* op, const Tensors& inputs, const Tensors& outputs, Context& context,
                 MNN::CommandBuffer& commands) const override {
    called_ = true;
    const bool done = registered_.computers.at(op->type())->onCompute(op, inputs, outputs, context, commands);
    if (!done) declined_ = "onCompute returned false";
    return done;
  }

  // Gives a tensor the slot's memory, as the baseline does, so that neither side copies anything in or out.
  void bind(MNN::Tensor* tensor, const Slot& slot) {
    const auto* backend = static_cast<MNN::CPUBackend*>(MNN::TensorUtils::getDescribeOrigin(tensor)->getBackend());
    const std::string name = "'" + slot.spec->name + "'";
    if (MNN::TensorUtils::getDescribe(tensor)->dimensionFormat == MNN::MNN_DATA_FORMAT_NC4HW4) {
      if (!slot.spec->packing.fits(tensor->shape())) fail("left " + name + " packed as NC4HW4; convert it to NCHW");
      *slot.pack = backend ? backend->functions()->pack : Packing::kWidest;  // An unread tensor has no backend.
    }
    const std::vector<int> shape = tensor->shape();
    const int64_t size = std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
    const int64_t bits = slot.spec->element.declared_bits();
    if (size != slot.spec->size() || tensor->getType().bits != bits) {
      fail("gave " + name + " " + std::to_string(size) + " elements of " + std::to_string(tensor->getType().bits) +
           " bits, not " + std::to_string(slot.spec->size()) + " of " + std::to_string(bits));
    }
    const bool in_fp32 = slot.spec->element.is_half() && backend && backend->functions()->bytes == 4;
    tensor->buffer().host = reinterpret_cast<uint8_t*>(in_fp32 ? widened_.add(slot) : slot.data);
  }

  [[noreturn]] void fail(const std::string& what) const {
    worker_.note("%s", what.c_str());
    _exit(1);
  }

  [[noreturn]] void reject(const std::string& what) const {
    worker_.arena.mailbox->broke_rule = true;
    fail(what);
  }

  static inline const Host* the_host_;

  Assignment assignment_;
  const Worker& worker_;
  MNN::BackendConfig precision_;
  MNN::ScheduleConfig schedule_;
  MNN::RuntimeInfo runtime_;
  Registration registered_;
  WidenedEdges widened_;
  MNN::Interpreter* net_ = nullptr;
  MNN::Session* session_ = nullptr;
  mutable bool called_ = false;
  mutable const char* declined_ = nullptr;
};

// Starts MNN with its output discarded. MNN prints what it finds about the CPU, which would pass for the kernel's own
// printing.
void start_mnn_quietly() {
  static char discarded[1 << 16];
  setvbuf(stdout, discarded, _IOFBF, sizeof discarded);
  start_mnn();
  __fpurge(stdout);
  setvbuf(stdout, nullptr, _IONBF, 0);
}

[[noreturn]] void serve(const Worker& worker, const char* assignments, const char* kernel) {
  Assignment assignment = Assignment::find(assignments, worker.config);
  dlopen("libmvec.so.1", RTLD_NOW);  // glibc's vector maths, where there is any. A kernel could not open it later.
  start_mnn_quietly();
  int64_t guards = sandbox::enter({{kernel}, {}}, worker.config.memory_limit, worker.config.output_limit);
  prctl(PR_SET_DUMPABLE, 0);
  CrashHandler::install(worker);
  Host host(worker, std::move(assignment));
  Sampler::install(worker);
  guards |= CrashHandler::seal();

  worker.serve(guards, [&](Step step) {
    if (step == Step::Run) host.run();
    if (step == Step::Prepare) host.prepare();
    if (step == Step::Load) host.load(kernel);
    if (step == Step::Profile) {
      host.run();  // The supervisor's work has cooled the caches, which the first command would pay for.
      Sampler::report(worker, kernel, [&] { host.run(); }, host.run_in_steps());
    }
  });
}

[[noreturn]] void serve(const char* assignments, const char* kernel) {
  const Worker worker;
  try {
    serve(worker, assignments, kernel);
  } catch (...) {
    worker.die_of_exception();
  }
}

}  // namespace
}  // namespace mkb::mnn

extern "C" void mkb_serve(const char* assignments) { mkb::mnn::serve(assignments, "./kernel.so"); }
extern "C" void mkb_serve_parent(const char* assignments) { mkb::mnn::serve(assignments, "./parent.so"); }
