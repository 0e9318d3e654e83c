// Checks what this machine has, and loads what fits. It is built with none of the kernels' CPU flags.
#include "mkb_kernels.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <fstream>
#include <iterator>
#include <list>
#include <set>
#include <sstream>

#include "app/engine.hpp"
#include "app/without_kernels.hpp"

namespace mkb_kernels {
namespace {

const std::vector<Shipped>& shipped() {
  static const std::vector<Shipped> kernels = {
#include "kernels.inc"
  };
  return kernels;
}

// Returns the CPU features that every core has.
std::set<std::string> cpu_features() {
  std::ifstream file("/proc/cpuinfo");
  std::set<std::string> common;
  bool first = true;
  for (std::string line; std::getline(file, line);) {
    if (line.rfind("flags", 0) != 0 && line.rfind("Features", 0) != 0) continue;
    std::istringstream words(line.substr(line.find(':') + 1));
    std::set<std::string> here;
    for (std::string word; words >> word;) {
      if (first || common.count(word)) here.insert(word);
    }
    common = std::move(here);
    first = false;
  }
  return common;
}

// Returns the folder of the program or library that holds `address`, with its last slash.
std::string folder_of(const void* address) {
  Dl_info found;
  std::string path = dladdr(address, &found) && found.dli_fname ? found.dli_fname : "";
  if (path.rfind('/', 0) != 0) {  // A program goes by the name that it was started with.
    path.resize(PATH_MAX);
    path.resize(std::max<ssize_t>(0, readlink("/proc/self/exe", path.data(), path.size())));
  }
  return path.substr(0, path.rfind('/') + 1);
}

class Loaded {
 public:
  static const Loaded& once() {
    static const Loaded& loaded = *new Loaded;  // Never destroyed, since sessions may outlive statics.
    return loaded;
  }

  const Engine* engine() const { return engine_; }

  std::vector<Status> status() const {
    std::vector<Status> all;
    for (const Entry& entry : entries_) {
      all.push_back({entry.name, entry.problem, entry.counts.taken, entry.counts.passed});
    }
    return all;
  }

 private:
  struct Entry {
    std::string name, problem;
    Counts counts;
  };

  Loaded() {
    const std::string problem = start_engine();
    const std::set<std::string> features = cpu_features();
    for (const Shipped& kernel : shipped()) {
      Entry& entry = entries_.emplace_back();
      entry.name = kernel.name;
      entry.problem = problem;
      for (const std::string& feature : kernel.cpu_features) {
        if (entry.problem.empty() && !features.count(feature)) entry.problem = "this CPU lacks " + feature;
      }
      if (!entry.problem.empty()) continue;
      entry.problem = engine_->add(kernel, folder_of(engine_) + "libmkb_" + kernel.name + ".so", entry.counts);
    }
  }

  std::string start_engine() {
    const std::string version = MNN::getVersion();
    if (version != MKB_MNN_VERSION) return "this is MNN " + version + ", not " MKB_MNN_VERSION;
#ifndef MKB_VERIFIED_ARCHITECTURE
    return "it was verified on another architecture";
#endif
    void* library = dlopen((folder_of(&shipped()) + "libmkb-engine.so").c_str(), RTLD_NOW);
    if (!library) library = dlopen("libmkb-engine.so", RTLD_NOW);
    const auto* engine = library ? static_cast<const Engine*>(dlsym(library, "mkb_engine")) : nullptr;
    if (!engine) return dlerror();
    const std::string problem = engine->start();
    if (problem.empty()) engine_ = engine;
    return problem;
  }

  const Engine* engine_ = nullptr;
  std::list<Entry> entries_;
};

}  // namespace

MNN::Interpreter* load_model(const void* model, size_t size) {
  if (Loaded::once().engine()) return MNN::Interpreter::createFromBuffer(model, size);
  const std::string stock = without_kernels({static_cast<const char*>(model), size});
  return MNN::Interpreter::createFromBuffer(stock.data(), stock.size());
}

MNN::Interpreter* load_model(const char* path) {
  std::ifstream file(path, std::ios::binary);
  const std::string model(std::istreambuf_iterator<char>(file), {});
  MNN::Interpreter* net = load_model(model.data(), model.size());
  if (net) net->setExternalFile((std::string(path) + ".weight").c_str());  // As createFromFile does.
  return net;
}

MNN::Session* create_session(MNN::Interpreter* net, const MNN::ScheduleConfig& config) {
  const Engine* engine = Loaded::once().engine();
  return engine ? engine->create_session(net, config) : net->createSession(config);
}

std::vector<Status> status() { return Loaded::once().status(); }

}  // namespace mkb_kernels
