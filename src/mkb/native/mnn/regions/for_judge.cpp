#include "regions/for_judge.hpp"

#include <dlfcn.h>

// Built as one unit, since reading MNN's headers takes most of the time.
#include "in_mnn/replacement.cpp"
#include "regions/in_sessions.cpp"

namespace mkb::regions {
namespace {

std::shared_ptr<const TunedModel> model;
// Why MNN's operators have each region, if they do. Only the last resize counts: a session starts with a batch of one.
std::map<const Region*, std::string> passed_because;
bool has_kernels = true;

void start() {
  if (std::strcmp(MNN::getVersion(), MNN_VERSION) != 0) throw std::runtime_error("this MNN is not " MNN_VERSION);
  mnn::start_mnn();
  install();
}

// The model is opened first, so that the kernels' code finds no file left to open.
std::string load(const char* path, const char* kernels) {
  model = std::make_shared<TunedModel>(TunedModel::read(std::make_shared<ModelBytes>(path)));
  announce(model);
  void* const library = open_library(kernels);
  has_kernels = !dlsym(library, "mkb_no_kernels");
  for (const Region& region : model->regions) {
    if (has_kernels)
      offer(region.kernel, library, [&region](const std::string& why) { passed_because[&region] = why; });
  }
  return model->graph.made_from(*model->file);
}

void check_kernels_ran() {
  for (const auto& [region, why] : passed_because) {
    if (!why.empty())
      throw std::runtime_error("MNN's own operators ran in place of " + region->kernel + ", since " + why);
  }
  if (has_kernels && passed_because.empty()) throw std::runtime_error("none of its kernels ran");
}

}  // namespace
}  // namespace mkb::regions

extern "C" __attribute__((visibility("default")))
const mkb::regions::ForJudge mkb_for_judge = {mkb::regions::start, mkb::regions::load, mkb::regions::check_kernels_ran};
