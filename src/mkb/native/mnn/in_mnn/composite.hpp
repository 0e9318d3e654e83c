// Applies a composite kernel's transform to a model's custom nodes, as MNN's converter would have.
#pragma once

#include <string_view>

#include "in_mnn/custom_node.hpp"
#include "in_mnn/registration.hpp"

namespace mkb::mnn {

// The node as the converter shows it to a transform: under its ONNX name, and with null for an omitted input.
inline MNN::Express::EXPRP as_converter_shows(const MNN::Op* custom, const std::vector<MNN::Express::VARP>& given,
                                              int outputs) {
  const CustomNode node(custom);
  std::vector<MNN::Express::VARP> inputs;
  auto next = given.begin();
  for (const int type : node.input_types()) inputs.push_back(type == CustomNode::kOmitted ? nullptr : *next++);
  while (inputs.back() == nullptr) inputs.pop_back();

  const std::unique_ptr<MNN::ExtraT> extra(custom->main_as_Extra()->UnPack());
  extra->type = node.onnx_operator();
  const auto ours = [](const auto& attribute) { return attribute->key.rfind("mkb.", 0) == 0; };
  extra->attr.erase(std::remove_if(extra->attr.begin(), extra->attr.end(), ours), extra->attr.end());

  flatbuffers::FlatBufferBuilder builder;
  const auto parameters = MNN::Extra::Pack(builder, extra.get()).Union();
  const auto name = builder.CreateString(custom->name());
  builder.Finish(MNN::CreateOp(builder, 0, MNN::OpParameter_Extra, parameters, name, 0, MNN::OpType_Extra));
  const auto op = std::make_shared<MNN::BufferStorage>();
  op->storage = builder.ReleaseRaw(op->allocated_size, op->offset);
  const MNN::Express::EXPRP shown = MNN::Express::Expr::create(op, std::move(inputs), outputs);
  shown->setName(custom->name() ? custom->name()->str() : "");
  return shown;
}

inline std::string apply_transform(std::string_view model, const Transform& transform) {
  using namespace MNN::Express;
  const auto* bytes = reinterpret_cast<const uint8_t*>(model.data());
  const std::map<std::string, VARP> variables = Variable::loadMap(bytes, model.size());
  std::vector<VARP> outputs;
  for (const auto* name : *MNN::GetNet(bytes)->outputName()) outputs.push_back(variables.at(name->str()));

  for (const EXPRP& expr : Variable::getExecuteOrder(outputs)) {
    if (!CustomNode::is(expr->get())) continue;
    EXPRP built = transform.onExecute(as_converter_shows(expr->get(), expr->inputs(), expr->outputSize()));
    if (!built) throw std::runtime_error("its transform returned null");
    if (built->outputSize() != expr->outputSize()) {
      throw std::runtime_error("its transform returned " + std::to_string(built->outputSize()) +
                               " outputs for a node with " + std::to_string(expr->outputSize()));
    }
    for (int i = 0; i < expr->outputSize(); ++i) Variable::create(built, i)->setName(expr->outputName(i));
    Expr::replace(expr, built);
  }
  const std::vector<int8_t> saved = Variable::save(outputs);
  return {saved.begin(), saved.end()};
}

}  // namespace mkb::mnn
