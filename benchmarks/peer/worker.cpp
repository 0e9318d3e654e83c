// Hosts ONNX Runtime as a worker, in the place of MNN's:  worker LIBRARY [NAME OF AN INT64 TENSOR]... UNUSED MODEL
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
  Operand(const Slot& slot, Type type) : slot_(slot), type_(type) {
    if (type == Type::Int64) wide_.resize(slot.spec->size());
    if (type == Type::Bool) narrow_.resize(slot.spec->size());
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
  Operands(const ort::Api& api, const std::vector<Slot>& slots, Role role, const std::set<std::string>& int64s) {
    const ort::Handle memory = api.create(Entry::CreateCpuMemoryInfo, ort::kDeviceAllocator, ort::kDefaultMemory);
    std::set<std::string> seen;  // A node may read one tensor twice.
    for (const Slot& slot : slots) {
      const TensorSpec& spec = *slot.spec;
      if (spec.role != role || !seen.insert(spec.name).second) continue;
      const Type by_dtype[] = {Type::Float, int64s.count(spec.name) ? Type::Int64 : Type::Int32, Type::Bool};
      values.push_back(all.emplace_back(slot, by_dtype[spec.dtype]).wrap(api, memory));
      names.push_back(spec.name.c_str());
    }
  }

  std::deque<Operand> all;
  std::vector<const char*> names;
  std::vector<ort::Handle> values;
};

ort::Handle open_session(const ort::Api& api, const char* model, int threads) {
  const ort::Handle environment = api.create(Entry::CreateEnv, ort::kLogOnlyFatal, "mkb");
  const ort::Handle options = api.create(Entry::CreateSessionOptions);  // By default, with every graph optimisation.
  api.call(Entry::SetIntraOpNumThreads, options, threads);
  return api.create(Entry::CreateSession, environment, model, options);
}

// The loop of Worker::serve, but with the changes of type off the clock, since an app would have no need of them.
[[noreturn]] void serve(const Worker& worker, const ort::Api& api, const char* model,
                        const std::set<std::string>& int64s) {
  Mailbox& mailbox = *worker.arena.mailbox;
  Operands inputs(api, worker.arena.inputs, Role::Input, int64s);
  Operands outputs(api, worker.arena.outputs, Role::Output, int64s);
  ort::Handle session = nullptr;
  while (true) {
    kill(getpid(), SIGSTOP);
    if (mailbox.step == Step::Prepare) session = open_session(api, model, worker.brief.threads);
    if (mailbox.step != Step::Run) continue;
    for (Operands* operands : {&outputs, &inputs}) {
      for (Operand& operand : operands->all) operand.from_arena();
    }
    const int64_t start = now_ns();
    api.call(Entry::Run, session, ort::Handle{}, inputs.names.data(), inputs.values.data(), inputs.values.size(),
             outputs.names.data(), outputs.values.size(), outputs.values.data());
    mailbox.elapsed_ns = now_ns() - start;
    for (const Operand& operand : outputs.all) operand.to_arena();
  }
}

}  // namespace
}  // namespace mkb

int main(int argc, char** argv) {
  using namespace mkb;
  const Worker worker;
  try {
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    const ort::Api api(argv[1]);
    const char* model = argv[argc - 1];
    const sandbox::Paths paths{{model, "/proc/cpuinfo", "/sys/devices/system/cpu"}, {}};
    const int64_t files = sandbox::enter(paths, worker.brief.memory_limit, worker.brief.output_limit);
    worker.arena.mailbox->guards = files | sandbox::seal_baseline();
    serve(worker, api, model, {argv + 2, argv + argc - 2});
  } catch (...) {
    worker.die_of_exception();
  }
}
