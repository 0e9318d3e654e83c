// Loads a kernel, and collects what it registers.
#pragma once

#include "OnnxExtraManager.hpp"
#include "in_mnn/prelude.hpp"

namespace mkb::mnn {

using Creator = MNN::CPUBackend::Creator;
using Transform = MNN::Express::OnnxExtraManager::Transform;

struct Registration {
  std::map<int, const Creator*> creators;  // By MNN::OpType, as the next.
  std::map<int, std::shared_ptr<MNN::GeometryComputer>> computers;
  std::map<std::string, std::shared_ptr<Transform>> transforms;  // By ONNX operator.
};

// Throws if the library does not load. It stays loaded for good, and one thread at a time may call this.
Registration load_kernel(const char* library);

}  // namespace mkb::mnn
