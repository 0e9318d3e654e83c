// Transforms that convert at an edge of their tasks: InstanceNormalization's output, and Gemm's first input.
#include <MNN/expr/ExprCreator.hpp>

#include "MNN_generated.h"
#include "OnnxExtraManager.hpp"

namespace MNN {
namespace Express {

static std::vector<float> values(VARP constant) {
  return {constant->readMap<float>(), constant->readMap<float>() + constant->getInfo()->size};
}

static VARP attribute(const EXPRP& expr, const std::string& name, float otherwise) {
  for (size_t i = 0; expr->get()->main_as_Extra()->attr() && i < expr->get()->main_as_Extra()->attr()->size(); ++i) {
    const Attribute* each = expr->get()->main_as_Extra()->attr()->Get(i);
    if (each->key()->str() == name) return _Scalar<float>(each->f());
  }
  return _Scalar<float>(otherwise);
}

struct Normalize : OnnxExtraManager::Transform {
  EXPRP onExecute(EXPRP expr) const override {
    const VARPS& in = expr->inputs();
    const VARP centred = in[0] - _ReduceMean(in[0], {2, 3}, true);
    const VARP normal =
        centred / _Sqrt(_ReduceMean(centred * centred, {2, 3}, true) + attribute(expr, "epsilon", 1e-5f));
    const VARP scaled = _Scale(_Convert(normal, NC4HW4), values(in[1]).size(), values(in[1]), values(in[2]));
    return _Convert(scaled, NCHW)->expr().first;
  }
};

// For a transposed B.
struct Multiply : OnnxExtraManager::Transform {
  EXPRP onExecute(EXPRP expr) const override {
    VARPS in = expr->inputs();
    const int made = in[1]->getInfo()->dim[0], given = in[1]->getInfo()->dim[1];
    const VARP packed = _Convert(_Reshape(in[0], {-1, given, 1, 1}, NCHW), NC4HW4);
    const VARP product = _Conv(values(in[1]), std::vector<float>(made), packed, {given, made}, {1, 1});
    const VARP rows = _Reshape(_Convert(product, NCHW), {-1, made}, NCHW);
    return (rows * attribute(expr, "alpha", 1) + in[2] * attribute(expr, "beta", 1))->expr().first;
  }
};

static auto gRegister = []() {
  OnnxExtraManager::get()->insert("InstanceNormalization", std::make_shared<Normalize>());
  OnnxExtraManager::get()->insert("Gemm", std::make_shared<Multiply>());
  return true;
}();

}  // namespace Express
}  // namespace MNN
