// The functions through which an operator registers. Stock MNN hides its own, so a kernel links to these.
#include "in_mnn/registration.hpp"

#include <dlfcn.h>

namespace mkb::mnn {
namespace {

Registration collected;
std::vector<void (*)()> waiting;

}  // namespace

bool call_once_loaded(void (*registration)()) {
  waiting.push_back(registration);
  return true;
}

Registration load_kernel(const char* library) {
  if (!dlopen(library, RTLD_NOW | RTLD_LOCAL)) throw std::runtime_error(dlerror());
  for (const auto registration : std::exchange(waiting, {})) registration();
  return std::exchange(collected, {});
}

}  // namespace mkb::mnn

namespace MNN {

bool CPUBackend::addCreator(OpType type, Creator* creator) {
  mkb::mnn::collected.creators[type] = creator;
  return true;
}

void GeometryComputer::registerGeometryComputer(std::shared_ptr<GeometryComputer> computer, std::vector<int> types,
                                                Runtime::CompilerType) {
  for (const int type : types) mkb::mnn::collected.computers[type] = computer;
}

std::shared_ptr<Express::OnnxExtraManager> Express::OnnxExtraManager::get() {
  return std::make_shared<OnnxExtraManager>();
}

void Express::OnnxExtraManager::insert(const std::string& name, std::shared_ptr<Transform> transform) {
  mkb::mnn::collected.transforms[name] = std::move(transform);
}

#ifdef MKB_COMPOSITE  // Only then is MNN's Express library needed.
// A transform's tensors are ONNX's, so the format is always row-major.
Express::VARP Express::OnnxExtraManager::_ReshapeF(VARP x, VARP shape, int) { return _Reshape(x, shape); }
#endif

}  // namespace MNN
