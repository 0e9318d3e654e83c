// Hosts stock MNN as a worker. It is a library with a C entry point, for a process that has loaded MNN.
#include "baseline/survey.hpp"
#include "sandbox/profiles.hpp"
#include "worker/serve.hpp"

namespace mkb {
namespace {

// MNN beside a kernel.
class Baseline {
 public:
  explicit Baseline(const Worker& worker) : worker_(worker) {}

  void load(const char* model) { session_.load(model); }

  // The session's tensors are the arena's, so that MNN, like a kernel, copies nothing in or out. The converter keeps
  // a graph's inputs and outputs row-major, and were one packed after all, verifying the baseline would show it.
  void prepare() {
    session_.open(worker_.brief.threads, MNN::kHighPrecision);
    for (const std::vector<Slot>* slots : {&worker_.arena.inputs, &worker_.arena.outputs}) {
      for (const Slot& slot : *slots) {
        if (slot.spec->role == Role::Input || slot.spec->role == Role::Output) bind(session_.tensor(*slot.spec), slot);
      }
    }
  }

  void run() const { session_.run(); }

  // Runs once more, and gives a line for each type of operator that ran: its name and its nanoseconds.
  std::string profile() const {
    std::vector<std::pair<std::string, int64_t>> totals;
    for (const StockSession::Operator& step : session_.run_in_steps()) {
      auto total = totals.begin();
      while (total != totals.end() && total->first != step.type) ++total;
      (total == totals.end() ? totals.emplace_back(step.type, 0) : *total).second += step.elapsed_ns;
    }
    std::string lines;
    for (const auto& [type, elapsed] : totals) lines += type + " " + std::to_string(elapsed) + "\n";
    return lines;
  }

 private:
  const Worker& worker_;
  StockSession session_;
};

template <class Side>
[[noreturn]] void serve(const Worker& worker, int64_t guards, const char* model, Side side) {
  worker.serve(guards, [&](Step step) {
    if (step == Step::Run) side.run();
    if (step == Step::Prepare) side.prepare();
    if (step == Step::Load) side.load(model);
    if (step == Step::Profile) worker.note("%s", side.profile().c_str());
  });
}

}  // namespace
}  // namespace mkb

extern "C" __attribute__((visibility("default"))) void mkb_serve(const char* model) {
  using namespace mkb;
  const Worker worker;
  // MNN reads about the CPU to choose its code.
  const sandbox::Paths paths{{model, "/proc/cpuinfo", "/sys/devices/system/cpu"}, {}};
  int64_t guards = sandbox::enter(paths, worker.brief.memory_limit, worker.brief.output_limit);
  prctl(PR_SET_DUMPABLE, 0);
  guards |= sandbox::seal_baseline();

  if (const auto flags = Survey::flags_in(worker.brief)) {
    serve(worker, guards, model, Survey(worker.brief, worker.arena, *flags));
  }
  serve(worker, guards, model, Baseline(worker));
}
