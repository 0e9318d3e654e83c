// Hosts stock MNN as a worker. worker/launcher.cpp starts it.
#include <numeric>

#include "baseline/whole_model.hpp"
#include "sandbox/profiles.hpp"
#include "worker/serve.hpp"

namespace mkb {
namespace {

// Returns how many channels a packed tensor has together, which depends on the CPU and which MNN does not tell. It
// copies two packs out, and sees where the second pack came from. A host tensor always has packs of four.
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

// Binds the session's tensors to the arena, so that MNN, like a kernel, copies nothing in or out. The tensors that may
// be packed are taken to be packed, and the others row-major. If that were wrong, verifying the baseline would show it.
void prepare_in_place(const Worker& worker, StockSession& session) {
  session.open(worker.config.threads, MNN::kHighPrecision);
  for (const std::vector<Slot>* slots : {&worker.arena.inputs, &worker.arena.outputs}) {
    for (const Slot& slot : *slots) {
      if (slot.spec->role != Role::Input && slot.spec->role != Role::Output) continue;
      MNN::Tensor& tensor = session.tensor(*slot.spec);
      if (slot.spec->packing.channels) *slot.pack = pack_of(tensor);
      bind(tensor, slot);
    }
  }
}

[[noreturn]] void serve(const Worker& worker, int64_t guards, const char* model) {
  StockSession session;
  WholeModel whole(worker, session);  // It has nothing to copy unless it is prepared.
  worker.serve(guards, [&](Step step) {
    if (step == Step::Run || step == Step::Profile) {
      whole.copy_in();
      step == Step::Run ? session.run() : worker.report(session.run_in_steps());
      whole.copy_out();
    }
    if (step == Step::Prepare) worker.config.as_an_app ? whole.prepare() : prepare_in_place(worker, session);
    if (step == Step::Load) session.load(model);
  });
}

}  // namespace
}  // namespace mkb

extern "C" __attribute__((visibility("default"))) void mkb_serve(const char* model) {
  using namespace mkb;
  const Worker worker;
  // MNN reads about the CPU to choose its code.
  const sandbox::Paths paths{{model, "/proc/cpuinfo", "/sys/devices/system/cpu"}, {}};
  int64_t guards = sandbox::enter(paths, worker.config.memory_limit, worker.config.output_limit);
  prctl(PR_SET_DUMPABLE, 0);
  guards |= sandbox::seal_baseline();
  serve(worker, guards, model);
}
