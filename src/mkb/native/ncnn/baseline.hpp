// Runs ncnn as a worker, through either binding.
#pragma once

#include <optional>

#include "sandbox/profiles.hpp"
#include "tensors.hpp"
#include "worker/serve.hpp"

namespace ncnn {

// engines/ncnn/convert.py writes it.
struct Model {
  struct Layer {
    std::string type, name;
    std::vector<std::string> inputs, outputs;

    static Layer read(mkb::Reader& in) { return {in.text(), in.text(), in.texts(), in.texts()}; }
  };

  struct Edge {
    std::string tensor, blob;
    int64_t batch;
    std::vector<int64_t> shape;  // Of one item of the batch.

    static Edge read(mkb::Reader& in) { return {in.text(), in.text(), in.integer(), in.integers()}; }
  };

  std::string graph, weights;
  std::vector<Layer> layers;
  std::vector<Edge> inputs, outputs;

  static Model read(std::string_view bytes) {
    mkb::Reader in(bytes);
    return {in.text(), in.text(), in.list(Layer::read), in.list(Edge::read), in.list(Edge::read)};
  }
};

class Baseline {
 public:
  Baseline(const mkb::Worker& worker, const Binding& ncnn, const char* path)
      : worker_(worker),
        ncnn_(ncnn),
        model_(Model::read(mkb::read_all(mkb::File(mkb::checked(open(path, O_RDONLY | O_CLOEXEC), path)).fd()))) {
    for (const Model::Layer& layer : model_.layers) {
      const int kind = ncnn.layer(layer.type.c_str());
      check(kind, "it has no layer ", layer.type);
      if (kind == 2) packed_.insert(packed_.end(), layer.inputs.begin(), layer.inputs.end());
    }
  }

  void prepare() {
    const mkb::WorkerConfig& config = worker_.config;
    const std::string& weights = model_.weights;
    check(ncnn_.load(model_.graph.c_str(), weights.data(), weights.size(), config.threads, config.low_precision),
          "the converted model does not load", "");
    worker_.arena.mailbox->converts_edges = true;
    if (config.threads > 1) convert_inputs(), run();  // Its threads start only now, and they are still to be pinned.
  }

  void convert_inputs() {
    check(ncnn_.begin(), "no inference could be started", "");
    for (const Model::Edge& edge : model_.inputs) {
      const mkb::Slot& slot = slot_of(edge, worker_.arena.inputs);
      const bool packed = slot.spec->element.is_float && std::count(packed_.begin(), packed_.end(), edge.blob);
      Mat mat = sized(edge.shape, edge.batch, slot.spec->element.bytes, packed);
      check(ncnn_.input(edge.blob.c_str(), &mat), "it does not take the input ", edge.tensor);
      copy_in(slot, mat);
    }
  }

  void run() {
    for (const Model::Edge& edge : model_.outputs) extract(edge.blob);
  }

  // Makes a call that computes nothing, so that the next call finds the binding's own code in the caches.
  void warm_binding() { extract(model_.inputs.at(0).blob); }

  // Returns what the calls of a run cost beyond their computing. After a run, the same calls compute nothing.
  int64_t binding_ns() {
    const int64_t start = mkb::now_ns();
    run();
    return mkb::now_ns() - start;
  }

  void convert_outputs() {
    for (const Model::Edge& edge : model_.outputs) {
      Mat mat{};
      extract(edge.blob, &mat);
      copy_out(mat, slot_of(edge, worker_.arena.outputs));
    }
  }

  std::vector<mkb::Worker::OperatorTime> profile() {
    convert_inputs();
    std::vector<mkb::Worker::OperatorTime> times;
    for (const Model::Layer& layer : model_.layers) {
      if (layer.type == "Input") continue;
      const int64_t start = mkb::now_ns();
      extract(layer.outputs.at(0));
      const int64_t computed = mkb::now_ns();
      extract(layer.outputs.at(0));
      times.push_back({layer.name, layer.type, std::max<int64_t>(0, computed - start - (mkb::now_ns() - computed))});
    }
    return times;
  }

 private:
  static void check(int result, const char* problem, std::string_view subject) {
    if (!result) throw std::runtime_error(std::string(problem).append(subject));
  }

  static const mkb::Slot& slot_of(const Model::Edge& edge, const std::vector<mkb::Slot>& slots) {
    return *std::find_if(slots.begin(), slots.end(), [&](const auto& slot) { return slot.spec->name == edge.tensor; });
  }

  void extract(const std::string& blob, Mat* mat = nullptr) const {
    check(ncnn_.extract(blob.c_str(), mat), "it failed to compute ", blob);
  }

  const mkb::Worker& worker_;
  const Binding& ncnn_;
  const Model model_;
  std::vector<std::string> packed_;  // The blobs that a layer reads packed.
};

// Enters the sandbox, and serves the supervisor's steps. ncnn must be loaded already.
[[noreturn]] inline void serve(const mkb::Worker& worker, const Binding& ncnn, const char* model) {
  using mkb::Step;
  const mkb::sandbox::Paths paths{{model, "/proc/cpuinfo", "/sys/devices/system/cpu"}, {}};
  const int64_t files = mkb::sandbox::enter(paths, worker.config.memory_limit, worker.config.output_limit);
  prctl(PR_SET_DUMPABLE, 0);
  std::optional<Baseline> baseline;
  const auto before = [&](Step step) {
    if (step == Step::Run) baseline->warm_binding();
  };
  const auto act = [&](Step step) {
    if (step == Step::Run) baseline->run();
    if (step == Step::ConvertInputs) baseline->convert_inputs();
    if (step == Step::ConvertOutputs) baseline->convert_outputs();
    if (step == Step::Load) baseline.emplace(worker, ncnn, model);
    if (step == Step::Prepare) baseline->prepare();
    if (step == Step::Profile) worker.report(baseline->profile());
  };
  const auto after = [&](Step step) {
    if (step == Step::Run) worker.arena.mailbox->elapsed_ns -= baseline->binding_ns();
  };
  worker.serve(files | mkb::sandbox::seal_baseline(), before, act, after);
}

}  // namespace ncnn
