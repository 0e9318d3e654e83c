// libmkb_operators.so: the one custom operator of tuned models, for ONNX Runtime's public C interface.
#include "operators/mkb_operators.h"
#include "operators/region_node.hpp"

namespace ort {
namespace {

// ONNX Runtime prints the domain of an operator that it lacks. engines/onnxruntime/writing.py has the same names.
constexpr const char* kDomain = "tuned by MobileKernelBench, so register libmkb_operators.so as a custom ops library";
constexpr const char* kOperator = "Region";

// OrtCustomOp. Its version tells ONNX Runtime that it ends here.
struct CustomOperator {
  static constexpr int kAnyType = 0, kVariadic = 2;
  using Self = const CustomOperator*;

  uint32_t version = 16;
  void* create_without_status = nullptr;
  const char* (*name)(Self) = [](Self) { return kOperator; };
  const char* (*provider)(Self) = [](Self) { return "CPUExecutionProvider"; };
  int (*input_type)(Self, size_t) = [](Self, size_t) { return kAnyType; };
  size_t (*input_count)(Self) = [](Self) { return size_t{1}; };
  int (*output_type)(Self, size_t) = input_type;
  size_t (*output_count)(Self) = input_count;
  void* compute_without_status = nullptr;
  void (*destroy)(RegionNode*) = [](RegionNode* node) { delete node; };
  int (*input_kind)(Self, size_t) = [](Self, size_t) { return kVariadic; };
  int (*output_kind)(Self, size_t) = input_kind;
  int (*input_memory)(Self, size_t) = [](Self, size_t) { return kDefaultMemory; };
  int (*fewest_inputs)(Self) = [](Self) { return 1; };
  int (*inputs_have_one_type)(Self) = [](Self) { return 0; };
  int (*fewest_outputs)(Self) = fewest_inputs;
  int (*outputs_have_one_type)(Self) = inputs_have_one_type;
  Handle (*create)(Self, Table, Handle info, RegionNode** node) = nullptr;
  Handle (*compute)(RegionNode*, Handle context) = nullptr;
};

const Api* api = nullptr;
std::atomic<long long> kernel_runs{0};
std::mutex fallback_mutex;
std::string last_fallback;

// Returns a status, since no exception may cross a C interface.
template <class Action>
Handle status_of(Action action) try {
  action();
  return nullptr;
} catch (const std::exception& error) {
  return api->failure(error.what());
}

Handle create(CustomOperator::Self, Table, Handle info, RegionNode** node) {
  return status_of([&] { *node = new RegionNode(*api, info); });
}

Handle compute(RegionNode* node, Handle context) {
  return status_of([&] {
    std::string why = node->run(context);
    if (why.empty()) return void(++kernel_runs);
    const std::lock_guard<std::mutex> lock(fallback_mutex);
    last_fallback = std::move(why);
  });
}

// The domain must outlive every session, and so is never released.
Handle new_domain() {
  static CustomOperator region;
  region.create = create;
  region.compute = compute;
  const Handle domain = api->create(Entry::CreateCustomOpDomain, kDomain);
  api->call(Entry::AddToCustomOpDomain, domain, &region);
  return domain;
}

}  // namespace
}  // namespace ort

extern "C" __attribute__((visibility("default"))) ort::Handle RegisterCustomOps(ort::Handle options,
                                                                                const ort::Base* base) {
  using namespace ort;
  if (!base->table(Api::kVersion)) return Api(base, 1).failure("a tuned model needs ONNX Runtime 1.23 or later");
  [[maybe_unused]] static const Api* const once = api = new Api(base);
  return status_of([&] {
    static const Handle domain = new_domain();
    api->call(Entry::AddCustomOpDomain, options, domain);
  });
}

extern "C" __attribute__((visibility("default"))) void mkb_use_kernels(void* library) { ort::given_kernels = library; }

long long mkb_kernel_runs() { return ort::kernel_runs; }

const char* mkb_last_fallback() {
  const std::lock_guard<std::mutex> lock(ort::fallback_mutex);
  if (ort::last_fallback.empty()) return nullptr;
  thread_local std::string copy;
  return (copy = ort::last_fallback).c_str();
}
