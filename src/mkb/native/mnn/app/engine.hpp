// The interface between the part of an export that an app links, which uses only MNN's public interface, and the
// engine, which needs one release's internals and so is loaded only once the release is known.
#pragma once

#include <MNN/Interpreter.hpp>
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "regions/tuned_model.hpp"

namespace mkb_kernels {

// An operator of MNN's that a kernel was verified on, as signature.hpp describes it.
struct Verified {
  std::string operation, extents, pattern;
};

struct Shipped {
  std::string name;
  std::vector<std::string> cpu_features;  // As /proc/cpuinfo names them.
  int pack;                               // How many channels MNN packed together.
  int float_bytes;                        // 2 for a kernel that was verified at fp16.
  bool general;                           // Whether the kernel was also correct at other shapes.
  std::string replaces;                   // A type of MNN's operators. Empty for a tuned model's kernel.
  std::string onnx_operator;
  std::vector<Verified> verified;  // None for a custom node, which names its kernel.
};

struct Counts {
  std::atomic<int> taken{0}, passed{0};
  mutable std::mutex mutex;
  std::string passed_because;
};

struct Engine {
  // start and add return an empty string, or what went wrong.
  std::string (*start)();
  std::string (*add)(const Shipped& kernel, const std::string& library, Counts& counts);
  MNN::Session* (*create_session)(MNN::Interpreter* net, const MNN::ScheduleConfig& config);
  void (*announce)(const std::shared_ptr<const mkb::regions::TunedModel>& model);
};

}  // namespace mkb_kernels
