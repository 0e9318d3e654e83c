// Serves a whole model, stock or tuned. Both take these same steps, so their times and their memory can be compared.
#pragma once

#include <dlfcn.h>

#include "baseline/app_model.hpp"
#include "regions/for_judge.hpp"
#include "worker/crash_handler.hpp"
#include "worker/subnormals.hpp"

namespace mkb {

// Makes MNN read about the CPU, and start its threads. A kernel's sandbox would let it do neither.
inline void start_mnn(const WorkerConfig& config) {
  MNN::Express::Executor::getGlobalExecutor();
  MNN::Express::Executor::newExecutor(MNN_FORWARD_CPU, {}, config.threads);
}

// Loads the code that an app gets for a tuned model, which lies beside this worker.
inline const regions::ForJudge* load_runtime() {
  Dl_info self;
  const std::string worker = dladdr(reinterpret_cast<void*>(start_mnn), &self) ? self.dli_fname : "";
  void* loaded = dlopen((worker.substr(0, worker.rfind('/') + 1) + "runner").c_str(), RTLD_NOW);
  if (void* entry = loaded ? dlsym(loaded, "mkb_for_judge") : nullptr) return static_cast<regions::ForJudge*>(entry);
  std::fprintf(stderr, "%s\n", dlerror());
  _exit(1);
}

// `kernels` is the library that a tuned model needs, or null.
[[noreturn]] inline void serve_whole_model(const Worker& worker, const char* model, const char* kernels) {
  const WorkerConfig& config = worker.config;
  flush_subnormals(config.flush_to_zero);
  if (kernels) dlopen("libmvec.so.1", RTLD_NOW);  // glibc's vector maths, which a kernel could not open later.
  const regions::ForJudge* const tuned = kernels ? load_runtime() : nullptr;
  int64_t guards = sandbox::enter({{model, kernels ? kernels : model, "/proc/cpuinfo", "/sys/devices/system/cpu"}, {}},
                                  config.memory_limit, config.output_limit);
  prctl(PR_SET_DUMPABLE, 0);
  if (kernels) CrashHandler::install(worker);
  start_mnn(config);
  if (tuned) tuned->install();
  guards |= kernels ? sandbox::seal_kernel(/*files=*/2) : sandbox::seal_baseline();

  StockSession session;
  std::unique_ptr<AppModel> app;
  worker.serve(guards, [&](Step step) {
    if (step == Step::Run) app->run();
    if (step == Step::Profile) worker.report(app->run_in_steps());
    if (step == Step::Prepare && config.api == Api::Session) app = std::make_unique<AppSession>(worker, session);
    if (step == Step::Prepare && config.api == Api::Module) app = std::make_unique<AppModule>(worker, session);
    if (step == Step::Prepare && tuned && config.may_be_timed) tuned->check_kernels_ran();
    if (step == Step::Load) tuned ? session.load_graph(tuned->load(model, kernels)) : session.load(model);
  });
}

}  // namespace mkb
