// Runs ONNX Runtime as a worker, with libonnxruntime.so beside it. worker/launcher.cpp starts it.
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <deque>
#include <optional>

#include "edges.hpp"
#include "operand.hpp"
#include "sandbox/profiles.hpp"
#include "sessions.hpp"
#include "tuned.hpp"
#include "worker/serve.hpp"

namespace mkb {
namespace {

// Returns whether ONNX Runtime's usual products of bytes overflow on this CPU, as they do on x86 without VNNI.
bool bytes_overflow() {
#ifdef __x86_64__
  unsigned a = 0, b = 0, c = 0, d = 0;
  const bool avx512_vnni = __get_cpuid_count(7, 0, &a, &b, &c, &d) && c >> 11 & 1;
  const bool avx_vnni = __get_cpuid_count(7, 1, &a, &b, &c, &d) && a >> 4 & 1;
  return !avx512_vnni && !avx_vnni;
#else
  return false;
#endif
}

// A task gets the best settings that are right. A whole model gets those that the job asks for.
std::vector<const char*> switches_for(const WorkerConfig& config, const onnx::Graph& graph) {
  const bool is_task = config.api == Api::InPlace;
  const bool quantizes = graph.has("QuantizeLinear") || graph.has("DynamicQuantizeLinear");
  std::vector<const char*> switches;
  if (is_task || config.flush_to_zero) switches.push_back("session.set_denormal_as_zero");
  // It halves the speed even where nothing would overflow.
  if (is_task && quantizes && bytes_overflow()) switches.push_back("session.x64quantprecision");
  return switches;
}

// Maps a file for good. Pages that are never read, as a whole model's weights are not, cost no memory.
std::string_view mapped(const char* path) {
  const File file(checked(open(path, O_RDONLY | O_CLOEXEC), path));
  const size_t size = checked(lseek(file.fd(), 0, SEEK_END), path);
  void* const bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.fd(), 0);
  checked(bytes == MAP_FAILED ? -1 : 0, "mmap");
  return {static_cast<char*>(bytes), size};
}

class Baseline {
 public:
  Baseline(const Worker& worker, const ort::Api& api, const char* path, Tuned* tuned)
      : worker_(worker),
        tuned_(tuned),
        threads_(worker.config.threads),
        path_(path),
        model_(mapped(path)),
        stated_(model_),
        sessions_(api, switches_for(worker.config, stated_)) {
    if (tuned) sessions_.register_operators = tuned->load_kernels();
    const ort::Handle memory = api.create(ort::Entry::CreateCpuMemoryInfo, ort::kDeviceAllocator, ort::kDefaultMemory);
    const auto bind = [&](const std::vector<Slot>& slots, Role role, std::deque<Operand>& all, onnx::Names& names) {
      for (const Slot& slot : slots) {
        const std::string& name = slot.spec->name;
        if (slot.spec->role != role || onnx::among(names, name)) continue;  // A node may read one tensor twice.
        if (!stated_.element_types.count(name)) throw std::runtime_error("the model has no tensor '" + name + "'");
        if (role == Role::Output && onnx::among(input_names_, name)) {
          const auto& given = worker.arena.inputs;
          handed_back_[&slot] =
              &*std::find_if(given.begin(), given.end(), [&](const Slot& each) { return each.spec->name == name; });
          continue;
        }
        sessions_.tensors[name] = all.emplace_back(slot, ort::Type(stated_.element_types.at(name))).wrap(api, memory);
        names.push_back(name);
      }
    };
    bind(worker.arena.inputs, Role::Input, inputs_, input_names_);
    bind(worker.arena.outputs, Role::Output, outputs_, output_names_);
    if (worker.config.api == Api::InPlace) split_ = onnx::split_off_edges(optimized(), stated_);
  }

  void prepare() {
    const bool has_edges = !split_.core.empty() && !(split_.entry.empty() && split_.exit.empty());
    if (has_edges) {
      if (!split_.entry.empty()) entry_.emplace(started(split_.entry));
      core_.emplace(sessions_.open(optimized(), split_.core, threads_));
    } else {
      split_.exit.clear();
      core_.emplace(sessions_.open(path_, threads_, input_names_, output_names_));
    }
    const auto copies = [](const std::deque<Operand>& all) {
      return std::any_of(all.begin(), all.end(), [](const Operand& operand) { return operand.is_copy(); });
    };
    if (is_whole())
      return run();  // A model is not loaded until it has run, since much is planned and packed only then.
    worker_.arena.mailbox->converts_edges = has_edges || copies(inputs_) || copies(outputs_);
  }

  void convert_inputs() {
    for (std::deque<Operand>* operands : {&outputs_, &inputs_}) {
      for (Operand& operand : *operands) operand.from_arena();
    }
    if (entry_) entry_->run();
  }

  // A tuned model gets no steps off the clock. So a whole model converts its int64 and bool here, on either side.
  void run() {
    if (is_whole()) convert_inputs();
    core_->run();
    if (is_whole()) convert_outputs();
    if (tuned_ && worker_.config.may_be_timed) tuned_->check_kernels_ran();
  }

  void convert_outputs() {
    if (!split_.exit.empty() && !exit_) {  // Only a run on real inputs shows what the exit reads.
      core_->share();
      exit_.emplace(sessions_.open(optimized(), split_.exit, 1));
    }
    if (exit_) exit_->run();
    for (const Operand& operand : outputs_) operand.to_arena();
    for (const auto& [output, input] : handed_back_) std::memcpy(output->data, input->data, input->spec->bytes());
  }

  // Times each operator that is on the clock, in a session of its own. ONNX Runtime's own profiler needs a file.
  std::vector<Worker::OperatorTime> profile() {
    convert_inputs();
    onnx::Nodes& nodes = split_.core;
    std::vector<Worker::OperatorTime> times;
    try {
      if (nodes.empty() && is_whole()) {
        for (const onnx::Node& node : (stated_.nodes.size() == 1 ? stated_ : optimized()).nodes) nodes.push_back(&node);
      }
      if (nodes.size() == 1) return {timed(*nodes[0], *core_)};
      for (size_t i = 0; i < nodes.size(); ++i) {
        if (i == alone_.size()) alone_.push_back(started({nodes[i]}));
        times.push_back(timed(*nodes[i], alone_[i]));
      }
    } catch (const std::runtime_error&) {
      return {};  // An operator with a subgraph cannot be cut out, and that is no reason to lose the baseline.
    }
    return times;
  }

 private:
  bool is_whole() const { return worker_.config.api != Api::InPlace; }

  const onnx::Graph& optimized() { return optimized_ ? *optimized_ : optimized_.emplace(sessions_.optimize(model_)); }

  ort::Session started(const onnx::Nodes& nodes) {
    ort::Session session = sessions_.open(optimized(), nodes, 1);
    session.run();
    session.share();
    return session;
  }

  // In a whole model, an operator goes by the first output of the model's own node that it was made from.
  std::string_view name_of(const onnx::Node& node) const {
    if (!is_whole()) return node.name;
    const std::string_view stem = node.name.substr(0, node.name.rfind("_nchwc"));
    for (const onnx::Node& own : stated_.nodes) {
      if (!stem.empty() && (own.name == stem || own.outputs.at(0) == stem)) return own.outputs.at(0);
    }
    return node.outputs.at(0);
  }

  Worker::OperatorTime timed(const onnx::Node& node, ort::Session& session) const {
    const int64_t start = now_ns();
    session.run();
    const int64_t elapsed = now_ns() - start;
    return {std::string(name_of(node)), std::string(node.type), elapsed};
  }

  const Worker& worker_;
  Tuned* const tuned_;  // Null for a stock model.
  const int threads_;
  const char* const path_;
  const std::string_view model_;
  const onnx::Graph stated_;
  ort::Sessions sessions_;
  std::deque<Operand> inputs_, outputs_;
  std::map<const Slot*, const Slot*> handed_back_;  // The outputs that are inputs too, and those inputs.
  onnx::Names input_names_, output_names_;
  std::optional<onnx::Graph> optimized_;
  onnx::Split split_;  // Empty for a whole model, whose edges are on the clock.
  std::optional<ort::Session> entry_, core_, exit_;
  std::deque<ort::Session> alone_;
};

[[noreturn]] void serve(const Worker& worker, int64_t guards, const ort::Api& api, const char* model, Tuned* tuned) {
  std::optional<Baseline> baseline;
  worker.serve(guards, [&](Step step) {
    if (step == Step::Run) baseline->run();
    if (step == Step::ConvertInputs) baseline->convert_inputs();
    if (step == Step::ConvertOutputs) baseline->convert_outputs();
    if (step == Step::Load) baseline.emplace(worker, api, model, tuned);
    if (step == Step::Prepare) baseline->prepare();
    if (step == Step::Profile) worker.report(baseline->profile());
  });
}

[[noreturn]] void start(const char* model, const char* kernels) {
  const Worker worker;
  try {
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    const ort::Api api("libonnxruntime.so");
    std::optional<Tuned> tuned;
    if (kernels) tuned.emplace(kernels);
    const sandbox::Paths paths{{model, kernels ? kernels : model, "/proc/cpuinfo", "/sys/devices/system/cpu"}, {}};
    const int64_t files = sandbox::enter(paths, worker.config.memory_limit, worker.config.output_limit);
#ifdef __ANDROID__
    if (kernels && !files) {  // ONNX Runtime opens files as it goes, so nothing else would keep a kernel from them.
      throw std::runtime_error(
          "this phone lacks Landlock, which a kernel inside ONNX Runtime needs; use a sim: target");
    }
#endif
    prctl(PR_SET_DUMPABLE, 0);
    const int64_t calls = kernels ? sandbox::seal_kernel_in_engine() : sandbox::seal_baseline();
    serve(worker, files | calls, api, model, tuned ? &*tuned : nullptr);
  } catch (...) {
    worker.die_of_exception();
  }
}

}  // namespace
}  // namespace mkb

extern "C" void mkb_serve(const char* model) { mkb::start(model, nullptr); }
extern "C" void mkb_serve_tuned(const char* model) { mkb::start(model, "./kernel.so"); }
