// Sessions of ONNX Runtime on the CPU, which share their tensors by name.
#pragma once

#include "graph.hpp"
#include "ort_abi.hpp"

namespace ort {

// A tensor is null until a session first writes it. Later runs write to the same memory.
using Tensors = std::map<std::string, Handle, std::less<>>;

class Session {
 public:
  Session(const Api& api, Handle session, Tensors& tensors, const onnx::Names& inputs, const onnx::Names& outputs)
      : api_(api), session_(session), tensors_(tensors), inputs_(tensors, inputs), outputs_(tensors, outputs) {}

  void run() {
    api_.call(Entry::Run, session_, Handle{}, inputs_.names.data(), inputs_.values.data(), inputs_.values.size(),
              outputs_.names.data(), outputs_.values.size(), outputs_.values.data());
  }

  // Lets the sessions that are opened later read the results, once there has been a run.
  void share() {
    for (size_t i = 0; i < outputs_.names.size(); ++i) tensors_[outputs_.names[i]] = outputs_.values[i];
  }

 private:
  struct Bound {
    Bound(Tensors& tensors, const onnx::Names& wanted) {
      for (std::string_view each : wanted) {
        const auto& [name, value] = *tensors.try_emplace(std::string(each)).first;
        names.push_back(name.c_str());
        values.push_back(value);
      }
    }

    std::vector<const char*> names;
    std::vector<Handle> values;
  };

  const Api& api_;
  const Handle session_;
  Tensors& tensors_;
  Bound inputs_, outputs_;
};

class Sessions {
 public:
  // `switches` are the entries of the configuration to turn on.
  Sessions(const Api& api, std::vector<const char*> switches)
      : api_(api), environment_(api.create(Entry::CreateEnv, kLogOnlyFatal, "mkb")), switches_(std::move(switches)) {}

  // Returns the model as ONNX Runtime would run it on this CPU.
  std::string_view optimize(std::string_view model) const {
    const Handle job = api_.create(CompileEntry::CreateOptions, environment_, options(1, Optimization::All));
    void* bytes = nullptr;
    size_t size = 0;
    api_.call(CompileEntry::SetGraphOptimizationLevel, job, Optimization::All);
    api_.call(CompileEntry::SetInputModelFromBuffer, job, model.data(), model.size());
    const Handle allocator = api_.create(Entry::GetAllocatorWithDefaultOptions);
    api_.call(CompileEntry::SetOutputModelBuffer, job, allocator, &bytes, &size);
    api_.call(CompileEntry::CompileModel, environment_, job);
    return {static_cast<char*>(bytes), size};
  }

  // Opens a session that optimizes a model and runs all of it.
  Session open(const char* path, int threads, const onnx::Names& inputs, const onnx::Names& outputs) {
    const Handle session = api_.create(Entry::CreateSession, environment_, path, options(threads, Optimization::All));
    return {api_, session, tensors, inputs, outputs};
  }

  // Opens a session on some nodes of an optimized graph. The tensors that they read must exist.
  Session open(const onnx::Graph& graph, const onnx::Nodes& nodes, int threads) {
    const std::string model = graph.model_of(nodes, [&](std::string_view name) { return describe(name); });
    const Handle session = api_.create(Entry::CreateSessionFromArray, environment_, model.data(), model.size(),
                                       options(threads, Optimization::None));
    return {api_, session, tensors, graph.read_by(nodes), graph.given_by(nodes)};
  }

  Tensors tensors;
  Handle (*register_operators)(Handle options, const Base*) = nullptr;  // From a library of custom operators.

 private:
  Handle options(int threads, Optimization optimization) const {
    const Handle options = api_.create(Entry::CreateSessionOptions);
    api_.call(Entry::SetIntraOpNumThreads, options, threads);
    api_.call(Entry::SetSessionGraphOptimizationLevel, options, optimization);
    for (const char* key : switches_) api_.call(Entry::AddSessionConfigEntry, options, key, "1");
    if (register_operators && register_operators(options, api_.base))
      throw std::runtime_error("our operators are refused");
    return options;
  }

  std::string describe(std::string_view name) const {
    const Handle tensor = tensors.at(std::string(name));
    return onnx::describe(name, int(api_.type_of(tensor)), api_.shape_of(tensor));
  }

  const Api& api_;
  const Handle environment_;
  const std::vector<const char*> switches_;
};

}  // namespace ort
