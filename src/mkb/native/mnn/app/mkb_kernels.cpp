// Checks what this machine has, and loads what fits. It is built with none of the kernels' CPU flags.
#include "mkb_kernels.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <list>
#include <map>
#include <set>

#include "app/engine.hpp"
#include "app/without_kernels.hpp"
#include "regions/cpu_features.hpp"

namespace mkb_kernels {
namespace {

using mkb::regions::ModelBytes;
using mkb::regions::TunedModel;

const std::vector<Shipped>& shipped() {
  static const std::vector<Shipped> kernels = {
#include "kernels.inc"
  };
  return kernels;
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

  bool runs(const std::string& kernel) const {
    return std::any_of(entries_.begin(), entries_.end(),
                       [&](const Entry& entry) { return entry.name == kernel && entry.problem.empty(); });
  }

  std::vector<Status> status() const {
    std::vector<Status> all;
    for (const Entry& entry : entries_) {
      const Counts& counts = entry.counts;
      const std::lock_guard<std::mutex> lock(counts.mutex);
      all.push_back({entry.name, entry.problem, counts.taken, counts.passed, counts.passed_because});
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
    const std::set<std::string> features = mkb::regions::cpu_features();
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

// Holds each tuned model for the interpreters that were made of it, since their sessions read its file.
class TunedModels {
 public:
  static TunedModels& get() {
    static TunedModels& models = *new TunedModels;  // Never destroyed, since sessions may outlive statics.
    return models;
  }

  // A model that is loaded twice is held once.
  std::shared_ptr<const TunedModel> open(std::shared_ptr<const ModelBytes> file) {
    auto model = std::make_shared<const TunedModel>(TunedModel::read(std::move(file)));
    const std::lock_guard<std::mutex> lock(mutex_);
    std::weak_ptr<const TunedModel>& known = known_[model->identity];
    if (auto earlier = known.lock()) return earlier;
    known = model;
    return model;
  }

  void hold(const void* user, std::shared_ptr<const TunedModel> model) {
    const std::lock_guard<std::mutex> lock(mutex_);
    held_.erase(user);
    if (model) held_[user] = std::move(model);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const TunedModel>> known_;
  std::map<const void*, std::shared_ptr<const TunedModel>> held_;
};

// A tuned model as MNN is to load it.
struct Graph {
  std::string bytes;
  std::shared_ptr<const TunedModel> needs;  // Null if it has only MNN's own operators.

  explicit Graph(std::shared_ptr<const ModelBytes> file) {
    const std::shared_ptr<const TunedModel> model = TunedModels::get().open(std::move(file));
    const Loaded& loaded = Loaded::once();
    if (std::any_of(model->regions.begin(), model->regions.end(),
                    [&](const auto& region) { return loaded.runs(region.kernel); })) {
      loaded.engine()->announce(needs = model);
    }
    bytes = needs ? model->graph.made_from(*model->file) : without_kernels(*model);
  }
};

MNN::Interpreter* interpreter_of(std::string_view model) {
  return MNN::Interpreter::createFromBuffer(model.data(), model.size());
}

MNN::Interpreter* load_tuned(std::shared_ptr<const ModelBytes> file) {
  const Graph graph(std::move(file));
  MNN::Interpreter* net = interpreter_of(graph.bytes);
  if (net) TunedModels::get().hold(net, graph.needs);
  return net;
}

MNN::Interpreter* load_plain(std::string_view model) {
  return Loaded::once().engine() ? interpreter_of(model) : interpreter_of(without_kernels(model));
}

std::string tuned_for_module(std::shared_ptr<const ModelBytes> file) {
  Graph graph(std::move(file));
  TunedModels::get().hold(graph.needs.get(), graph.needs);
  return std::move(graph.bytes);
}

// Returns what `load` returns or, as MNN's loaders do, prints why it failed and returns nothing.
template <class Load>
auto or_nothing(Load load) -> decltype(load()) try {
  return load();
} catch (const std::exception& error) {
  MNN_ERROR("The model does not load: %s\n", error.what());
  return {};
}

}  // namespace

MNN::Interpreter* load_model(const char* path) {
  return or_nothing([&] {
    const auto file = std::make_shared<const ModelBytes>(path);
    if (TunedModel::is_one(file->all())) return load_tuned(file);
    MNN::Interpreter* net = load_plain(file->all());
    if (net) net->setExternalFile((std::string(path) + ".weight").c_str());  // As createFromFile does.
    return net;
  });
}

MNN::Interpreter* load_model(const void* model, size_t size) {
  const std::string_view bytes(static_cast<const char*>(model), size);
  return or_nothing([&] {
    return TunedModel::is_one(bytes) ? load_tuned(std::make_shared<const ModelBytes>(bytes)) : load_plain(bytes);
  });
}

void destroy(MNN::Interpreter* net) {
  TunedModels::get().hold(net, nullptr);
  MNN::Interpreter::destroy(net);
}

// A task's custom node runs its kernel only in a session from create_session.
std::string model_for_module(const char* path) {
  return or_nothing([&] {
    const auto file = std::make_shared<const ModelBytes>(path);
    return TunedModel::is_one(file->all()) ? tuned_for_module(file) : without_kernels(file->all());
  });
}

std::string model_for_module(const void* model, size_t size) {
  const std::string_view bytes(static_cast<const char*>(model), size);
  return or_nothing([&] {
    return TunedModel::is_one(bytes) ? tuned_for_module(std::make_shared<const ModelBytes>(bytes))
                                     : without_kernels(bytes);
  });
}

MNN::Session* create_session(MNN::Interpreter* net, const MNN::ScheduleConfig& config) {
  const Engine* engine = Loaded::once().engine();
  return engine ? engine->create_session(net, config) : net->createSession(config);
}

std::vector<Status> status() { return Loaded::once().status(); }

}  // namespace mkb_kernels
