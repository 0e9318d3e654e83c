// Runs ONNX Runtime as a worker, with libonnxruntime.so beside it. worker/launcher.cpp starts it.
#include <algorithm>
#include <deque>
#include <set>

#include "ort_abi.hpp"
#include "sandbox/profiles.hpp"
#include "worker/serve.hpp"

namespace mkb {
namespace {

using ort::Entry;
using ort::Type;

// A slot as ONNX Runtime sees it. The arena holds int64 and bool as int32, so those get a copy in their own type.
class Operand {
 public:
  explicit Operand(const Slot& slot) : slot_(slot), type_(Type(slot.spec->element.onnx_type)) {
    if (type_ == Type::Int64) wide_.resize(slot.spec->size());
    if (type_ == Type::Bool) narrow_.resize(slot.spec->size());
  }

  ort::Handle wrap(const ort::Api& api, ort::Handle memory) {
    void* data = slot_.data;
    size_t bytes = slot_.spec->bytes();
    if (type_ == Type::Int64) data = wide_.data(), bytes *= 2;
    if (type_ == Type::Bool) data = narrow_.data(), bytes /= 4;
    const std::vector<int64_t>& shape = slot_.spec->shape;
    return api.create(Entry::CreateTensorWithDataAsOrtValue, memory, data, bytes, shape.data(), shape.size(), type_);
  }

  void from_arena() {
    std::copy_n(stored(), wide_.size(), wide_.begin());
    std::copy_n(stored(), narrow_.size(), narrow_.begin());
  }

  void to_arena() const {
    const auto saturated = [](int64_t value) { return std::clamp<int64_t>(value, INT32_MIN, INT32_MAX); };
    std::transform(wide_.begin(), wide_.end(), stored(), saturated);
    std::copy(narrow_.begin(), narrow_.end(), stored());
  }

 private:
  int32_t* stored() const { return reinterpret_cast<int32_t*>(slot_.data); }

  const Slot& slot_;
  const Type type_;
  std::vector<int64_t> wide_;
  std::vector<uint8_t> narrow_;
};

struct Operands {
  Operands(const ort::Api& api, const std::vector<Slot>& slots, Role role) {
    const ort::Handle memory = api.create(Entry::CreateCpuMemoryInfo, ort::kDeviceAllocator, ort::kDefaultMemory);
    std::set<std::string> seen;  // A node may read one tensor twice.
    for (const Slot& slot : slots) {
      const TensorSpec& spec = *slot.spec;
      if (spec.role != role || !seen.insert(spec.name).second) continue;
      values.push_back(all.emplace_back(slot).wrap(api, memory));
      names.push_back(spec.name.c_str());
    }
  }

  std::deque<Operand> all;
  std::vector<const char*> names;
  std::vector<ort::Handle> values;
};

ort::Handle open_session(const ort::Api& api, ort::Handle environment, const char* model, const WorkerConfig& config) {
  const ort::Handle options = api.create(Entry::CreateSessionOptions);  // By default, with every graph optimisation.
  api.call(Entry::SetIntraOpNumThreads, options, static_cast<int>(config.threads));
  if (config.flush_to_zero) api.call(Entry::AddSessionConfigEntry, options, "session.set_denormal_as_zero", "1");
  return api.create(Entry::CreateSession, environment, model, options);
}

// Serves the supervisor's steps. Type conversions are off the clock, since an app would have no need of them.
[[noreturn]] void serve(const Worker& worker, int64_t guards, const ort::Api& api, const char* model) {
  Operands inputs(api, worker.arena.inputs, Role::Input), outputs(api, worker.arena.outputs, Role::Output);
  ort::Handle environment = nullptr, session = nullptr;
  const auto before = [&](Step step) {
    if (step != Step::Run) return;
    for (Operands* operands : {&outputs, &inputs}) {
      for (Operand& operand : operands->all) operand.from_arena();
    }
  };
  const auto act = [&](Step step) {
    if (step == Step::Run) {
      api.call(Entry::Run, session, ort::Handle{}, inputs.names.data(), inputs.values.data(), inputs.values.size(),
               outputs.names.data(), outputs.values.size(), outputs.values.data());
    }
    if (step == Step::Load) environment = api.create(Entry::CreateEnv, ort::kLogOnlyFatal, "mkb");
    if (step == Step::Prepare) session = open_session(api, environment, model, worker.config);
    if (step == Step::Profile) worker.report({});
  };
  const auto after = [&](Step step) {
    if (step != Step::Run) return;
    for (const Operand& operand : outputs.all) operand.to_arena();
  };
  worker.serve(guards, before, act, after);
}

}  // namespace
}  // namespace mkb

extern "C" void mkb_serve(const char* model) {
  using namespace mkb;
  const Worker worker;
  try {
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    const ort::Api api("libonnxruntime.so");
    const sandbox::Paths paths{{model, "/proc/cpuinfo", "/sys/devices/system/cpu"}, {}};
    const int64_t files = sandbox::enter(paths, worker.config.memory_limit, worker.config.output_limit);
    prctl(PR_SET_DUMPABLE, 0);
    serve(worker, files | sandbox::seal_baseline(), api, model);
  } catch (...) {
    worker.die_of_exception();
  }
}
