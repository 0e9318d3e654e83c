// A composite kernel whose one part is MNN's own Relu.
#include "OnnxExtraManager.hpp"

using namespace MNN::Express;

struct Transform : OnnxExtraManager::Transform {
  EXPRP onExecute(EXPRP node) const override {
    const EXPRP result = _Relu(node->inputs()[0])->expr().first;
    result->setName(node->name());
    return result;
  }
};
static const bool registered = (OnnxExtraManager::get()->insert("Relu", std::make_shared<Transform>()), true);
