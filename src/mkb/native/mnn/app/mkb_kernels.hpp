// Stock MNN with this folder's kernels. Where a kernel does not fit, the app gets MNN's own operator.
#pragma once

#include <MNN/Interpreter.hpp>
#include <string>
#include <vector>

namespace mkb_kernels {

// Use these in place of Interpreter::createFromBuffer and createFromFile. They return null if the model does not load.
MNN::Interpreter* load_model(const void* model, size_t size);
MNN::Interpreter* load_model(const char* path);

// Use this in place of net->createSession(config). Other sessions are not affected. Make the first call to any of these
// functions while no other thread is making or resizing a session.
MNN::Session* create_session(MNN::Interpreter* net, const MNN::ScheduleConfig& config);

struct Status {
  std::string kernel;
  std::string off_because;  // Empty if the kernel can run here.
  int taken, passed;        // How often a resized operator of its type went to the kernel, and how often to MNN.
};

std::vector<Status> status();

}  // namespace mkb_kernels
