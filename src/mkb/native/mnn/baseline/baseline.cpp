// Hosts stock MNN as a worker. worker/launcher.cpp starts it.
#include "baseline/storage.hpp"
#include "baseline/whole_model.hpp"
#include "baseline/widened_edges.hpp"
#include "sandbox/profiles.hpp"
#include "worker/serve.hpp"

namespace mkb {
namespace {

// Binds the session's tensors to the arena, so that MNN, like a kernel, copies nothing in or out. The tensors that may
// be packed are taken to be packed, and the others row-major. If that were wrong, verifying the baseline would show it.
void prepare_in_place(const Worker& worker, StockSession& session, WidenedEdges& widened) {
  session.open(worker.config);
  int bytes_pack = 0;
  for (const std::vector<Slot>* slots : {&worker.arena.inputs, &worker.arena.outputs}) {
    for (const Slot& slot : *slots) {
      if (slot.spec->role != Role::Input && slot.spec->role != Role::Output) continue;
      MNN::Tensor& tensor = session.tensor(*slot.spec);
      const bool given_halves = slot.spec->element.is_half(), halves = given_halves && holds_halves(tensor);
      if (slot.spec->packing.channels && slot.spec->element.bytes == 1) {
        if (slot.spec->role == Role::Input) bytes_pack = pack_of_bytes(tensor);
        *slot.pack = bytes_pack;
        *slot.flipped = is_offset(slot.spec->element);
      } else if (slot.spec->packing.channels) {
        *slot.pack = pack_of(tensor, halves);
      }
      bind(tensor, slot);
      if (given_halves && !halves) tensor.host = widened.add(slot);
    }
  }
}

[[noreturn]] void serve(const Worker& worker, int64_t guards, const char* model) {
  StockSession session;
  WidenedEdges widened;
  worker.serve(guards, [&](Step step) {
    if (step == Step::Run || step == Step::Profile) {
      widened.widen_inputs();
      step == Step::Run ? session.run() : worker.report(session.run_in_steps());
      widened.narrow_outputs();
    }
    if (step == Step::Prepare) prepare_in_place(worker, session, widened);
    if (step == Step::Load) session.load(model);
  });
}

}  // namespace
}  // namespace mkb

extern "C" __attribute__((visibility("default"))) void mkb_serve(const char* model) {
  using namespace mkb;
  const Worker worker;
  if (worker.config.api != Api::InPlace) serve_whole_model(worker, model, nullptr);
  // MNN reads about the CPU to choose its code.
  const sandbox::Paths paths{{model, "/proc/cpuinfo", "/sys/devices/system/cpu"}, {}};
  int64_t guards = sandbox::enter(paths, worker.config.memory_limit, worker.config.output_limit);
  prctl(PR_SET_DUMPABLE, 0);
  guards |= sandbox::seal_baseline();
  serve(worker, guards, model);
}

extern "C" __attribute__((visibility("default"))) void mkb_serve_tuned(const char* model) {
  const mkb::Worker worker;
  mkb::serve_whole_model(worker, model, "./kernel.so");
}
