// Hosts stock MNN as a worker. It is a library with a C entry point, for a process that has loaded MNN.
#include <numeric>

#include "baseline/survey.hpp"
#include "sandbox/profiles.hpp"
#include "worker/serve.hpp"

namespace mkb {
namespace {

// Returns how many channels a packed tensor has together, which depends on the CPU and which MNN does not tell.
// It copies two packs out, and sees from where the second came. A host tensor always has packs of four.
int pack_of(MNN::Tensor& tensor) {
  float places[2 * Packing::kWidest];
  std::iota(std::begin(places), std::end(places), 0.0f);
  const std::vector<MNN::Tensor::Dimension> shape(tensor.dimensions, tensor.dimensions + tensor.rank);
  for (int axis = 0; axis < tensor.rank; ++axis) tensor.dimensions[axis].extent = axis == 0 ? 2 : 1;
  tensor.host = reinterpret_cast<char*>(places);
  const float second = reinterpret_cast<const float*>(MNN::Tensor::createHostTensorFromDevice(&tensor, true)->host)[4];
  std::copy(shape.begin(), shape.end(), tensor.dimensions);
  return second;
}

// MNN beside a kernel.
class Baseline {
 public:
  explicit Baseline(const Worker& worker) : worker_(worker) {}

  void load(const char* model) { session_.load(model); }

  // The session's tensors are the arena's, so that MNN, like a kernel, copies nothing in or out. Those that may be
  // packed are, and the others are row-major. Were one not, verifying the baseline would show it.
  void prepare() {
    session_.open(worker_.brief.threads, MNN::kHighPrecision);
    for (const std::vector<Slot>* slots : {&worker_.arena.inputs, &worker_.arena.outputs}) {
      for (const Slot& slot : *slots) {
        if (slot.spec->role != Role::Input && slot.spec->role != Role::Output) continue;
        MNN::Tensor& tensor = session_.tensor(*slot.spec);
        if (slot.spec->packing.channels) *slot.pack = pack_of(tensor);
        bind(tensor, slot);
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
