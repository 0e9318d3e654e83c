// An app that knows only an export's header:  app MODEL INPUT OUTPUT [EXTENT...]
// It runs a model of one float input and one output, at another shape if extents are given, and prints the status.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <mkb_kernels.hpp>

// Lets a test pose as another release of MNN.
const char* MNN::getVersion() {
  const char* posed = std::getenv("POSE_AS_MNN");
  return posed ? posed : reinterpret_cast<const char* (*)()>(dlsym(RTLD_NEXT, "_ZN3MNN10getVersionEv"))();
}

int main(int count, char** words) {
  MNN::Interpreter* net = mkb_kernels::load_model(words[1]);
  MNN::ScheduleConfig config;
  config.numThread = 2;
  MNN::BackendConfig low;
  low.precision = MNN::BackendConfig::Precision_Low;
  if (std::getenv("LOW_PRECISION")) config.backendConfig = &low;
  MNN::Session* session =
      std::getenv("PLAIN_SESSION") ? net->createSession(config) : mkb_kernels::create_session(net, config);
  MNN::Tensor* input = net->getSessionInput(session, nullptr);
  if (count > 4) {
    std::vector<int> shape;
    for (int i = 4; i < count; ++i) shape.push_back(std::atoi(words[i]));
    net->resizeTensor(input, shape);
    net->resizeSession(session);
  }
  MNN::Tensor given(input, MNN::Tensor::CAFFE);
  std::ifstream(words[2], std::ios::binary).read(given.host<char>(), given.size());
  input->copyFromHostTensor(&given);
  if (net->runSession(session) != MNN::NO_ERROR) return 1;
  const MNN::Tensor* output = net->getSessionOutput(session, nullptr);
  MNN::Tensor result(output, MNN::Tensor::CAFFE);
  output->copyToHostTensor(&result);
  std::ofstream(words[3], std::ios::binary).write(result.host<char>(), result.size());
  for (const auto& each : mkb_kernels::status()) {
    std::printf("|%s|%d|%d|%s\n", each.kernel.c_str(), each.taken, each.passed, each.off_because.c_str());
  }
  MNN::Interpreter::destroy(net);
}
