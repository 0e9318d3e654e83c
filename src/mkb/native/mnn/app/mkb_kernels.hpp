// Stock MNN with this folder's kernels. Where a kernel does not fit, the app gets MNN's own operators.
//
// Make the first call to any of these functions while no other thread is making or resizing a session.
#pragma once

#include <MNN/Interpreter.hpp>
#include <MNN/expr/Module.hpp>
#include <string>
#include <vector>

namespace mkb_kernels {

// Use these in place of Interpreter::createFromFile and createFromBuffer. They return null if the model does not load.
// A tuned model's file is mapped, and must not be written to while it is in use. A buffer is copied.
MNN::Interpreter* load_model(const char* path);
MNN::Interpreter* load_model(const void* model, size_t size);

// Use this in place of Interpreter::destroy, which would leave a tuned model's mapping or copy behind.
void destroy(MNN::Interpreter* net);

// Use this in place of net->createSession(config).
MNN::Session* create_session(MNN::Interpreter* net, const MNN::ScheduleConfig& config);

// Return a model as Module::load takes it, or nothing if it does not load. The mapping or copy stays for good.
std::string model_for_module(const char* path);
std::string model_for_module(const void* model, size_t size);

// Use this in place of Module::load. Only an app that calls it needs MNN's Express library.
inline MNN::Express::Module* load_module(const std::vector<std::string>& inputs,
                                         const std::vector<std::string>& outputs, const char* path,
                                         std::shared_ptr<MNN::Express::Executor::RuntimeManager> runtime = nullptr,
                                         const MNN::Express::Module::Config* config = nullptr) {
  const std::string model = model_for_module(path);
  if (model.empty()) return nullptr;
  const auto* bytes = reinterpret_cast<const uint8_t*>(model.data());
  return MNN::Express::Module::load(inputs, outputs, bytes, model.size(), std::move(runtime), config);
}

struct Status {
  std::string kernel;
  std::string off_because;     // Empty if the kernel can run here.
  int taken, passed;           // How often a resized operator of its type went to the kernel, and how often to MNN.
  std::string passed_because;  // Why a region of a tuned model last went to MNN.
};

std::vector<Status> status();

}  // namespace mkb_kernels
