// An app that knows only an export's header:  app MODEL SHAPE...
// It runs a model of one input and one output at each shape in turn, from the file xN to yN, and prints the status. A
// shape is such as 2x3, or "own". The environment says how it uses MNN.
#include <dlfcn.h>

#include <MNN/expr/ExecutorScope.hpp>
#include <MNN/expr/ExprCreator.hpp>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <mkb_kernels.hpp>
#include <sstream>

// Lets a test pose as another release of MNN.
const char* MNN::getVersion() {
  const char* posed = std::getenv("POSE_AS_MNN");
  return posed ? posed : reinterpret_cast<const char* (*)()>(dlsym(RTLD_NEXT, "_ZN3MNN10getVersionEv"))();
}

namespace {

using Shapes = std::vector<std::vector<int>>;

std::string read_file(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

void read_input(size_t step, void* data) { read_file("x" + std::to_string(step)).copy(static_cast<char*>(data), -1); }

void write_output(size_t step, const void* data, size_t bytes) {
  std::ofstream("y" + std::to_string(step), std::ios::binary).write(static_cast<const char*>(data), bytes);
}

MNN::Interpreter* load(const char* path) {
  if (std::getenv("PLAIN_LOADER")) return MNN::Interpreter::createFromFile(path);
  if (!std::getenv("FROM_BUFFER")) return mkb_kernels::load_model(path);
  std::string buffer = read_file(path);
  MNN::Interpreter* net = mkb_kernels::load_model(buffer.data(), buffer.size());
  buffer.assign(buffer.size(), 0);
  return net;
}

bool run_session(const char* path, const Shapes& shapes, const MNN::ScheduleConfig& config) {
  MNN::Interpreter* net = load(path);
  if (!net) return false;
  MNN::Session* session =
      std::getenv("PLAIN_SESSION") ? net->createSession(config) : mkb_kernels::create_session(net, config);
  MNN::Tensor* input = net->getSessionInput(session, nullptr);
  for (size_t step = 0; step < shapes.size(); ++step) {
    if (!shapes[step].empty()) {
      net->resizeTensor(input, shapes[step]);
      net->resizeSession(session);
    }
    if (std::getenv("RELEASE_MODEL") && step + 1 == shapes.size()) net->releaseModel();
    MNN::Tensor given(input, MNN::Tensor::CAFFE);
    read_input(step, given.host<void>());
    input->copyFromHostTensor(&given);
    if (net->runSession(session) != MNN::NO_ERROR) return false;
    const MNN::Tensor* output = net->getSessionOutput(session, nullptr);
    MNN::Tensor result(output, MNN::Tensor::CAFFE);
    output->copyToHostTensor(&result);
    write_output(step, result.host<void>(), result.size());
  }
  mkb_kernels::destroy(net);
  return true;
}

bool run_module(const char* path, const Shapes& shapes, const MNN::ScheduleConfig& config) {
  using namespace MNN::Express;
  const std::shared_ptr<Executor::RuntimeManager> runtime(Executor::RuntimeManager::createRuntimeManager(config));
  Module::Config settings;
  settings.rearrange = true;
  const std::unique_ptr<Module> loaded(std::getenv("PLAIN_LOADER")
                                           ? Module::load({}, {}, path, runtime, &settings)
                                           : mkb_kernels::load_module({}, {}, path, runtime, &settings));
  if (!loaded) return false;
  const std::unique_ptr<Module> clone(std::getenv("CLONE") ? Module::clone(loaded.get()) : nullptr);
  const Variable::Info& declared = loaded->getInfo()->inputs.at(0);
  for (size_t step = 0; step < shapes.size(); ++step) {
    VARP input = _Input(shapes[step].empty() ? declared.dim : shapes[step], NCHW, declared.type);
    read_input(step, input->writeMap<void>());
    if (std::getenv("PACKED_INPUT")) input = _Convert(input, NC4HW4);
    const std::vector<VARP> outputs = (clone && step % 2 ? clone : loaded)->onForward({input});
    if (outputs.empty()) return false;
    write_output(step, outputs[0]->readMap<void>(), outputs[0]->getInfo()->size * sizeof(float));
  }
  return true;
}

}  // namespace

int main(int count, char** words) {
  Shapes shapes(count - 2);
  for (int i = 2; i < count; ++i) {
    std::istringstream text(words[i]);
    for (int extent; text >> extent; text.ignore()) shapes[i - 2].push_back(extent);
  }
  MNN::ScheduleConfig config;
  config.numThread = 2;
  MNN::BackendConfig low;
  low.precision = MNN::BackendConfig::Precision_Low;
  if (std::getenv("LOW_PRECISION")) config.backendConfig = &low;
  if (!(std::getenv("MODULE") ? run_module : run_session)(words[1], shapes, config)) return 1;
  for (const auto& each : mkb_kernels::status()) {
    std::printf("|%s|%d|%d|%s%s\n", each.kernel.c_str(), each.taken, each.passed, each.off_because.c_str(),
                each.passed_because.c_str());
  }
}
