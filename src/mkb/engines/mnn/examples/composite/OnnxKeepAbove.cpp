#include <MNN/expr/ExprCreator.hpp>

#include "MNN_generated.h"
#include "OnnxExtraManager.hpp"

namespace MNN {
namespace Express {

// Runs once, before there is a session, and builds the node out of other operators. A constant input's values can be
// had with readMap<T>(), and any input's shape with getInfo()->dim.
class OnnxKeepAboveTransform : public OnnxExtraManager::Transform {
 public:
  EXPRP onExecute(EXPRP expr) const override {
    float alpha = 1.0f;  // ONNX's default, for a node that leaves it out.
    for (const Attribute* attribute : *expr->get()->main_as_Extra()->attr()) {
      if (attribute->key()->str() == "alpha") alpha = attribute->f();
    }
    const VARP x = expr->inputs()[0];
    const VARP y = x * _Cast<float>(_Greater(x, _Scalar<float>(alpha)));
    y->expr().first->setName(expr->name());
    return y->expr().first;
  }
};

static auto gRegister = []() {
  OnnxExtraManager::get()->insert("ThresholdedRelu", std::make_shared<OnnxKeepAboveTransform>());
  return true;
}();

}  // namespace Express
}  // namespace MNN
