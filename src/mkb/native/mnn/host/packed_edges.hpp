// Takes the layout conversions at the edges out of what a transform built, wherever MNN's own are off the clock.
// engines/mnn/edges.py does that for every other model, but a transform first runs in this process.
#pragma once

#include <MNN/expr/ExprCreator.hpp>

#include "MNN_generated.h"
#include "protocol/worker_config.hpp"

namespace mkb::mnn {
namespace edges {

using namespace MNN::Express;

inline bool has_type(const EXPRP& expr, MNN::OpType type) { return expr->get() && expr->get()->type() == type; }

inline bool keeps_order(const EXPRP& expr) {
  return has_type(expr, MNN::OpType_Reshape) || has_type(expr, MNN::OpType_Squeeze) ||
         has_type(expr, MNN::OpType_Unsqueeze);
}

inline bool is_packed_as(const VARP& variable, const EnginePlanes& packing) {
  const Variable::Info* info = variable->getInfo();
  return info && info->order == NC4HW4 && packing.fits(info->dim);
}

inline VARP packed_output(const VARP& output, const TensorSpec& spec) {
  EXPRP writer = output->expr().first;
  while (keeps_order(writer)) writer = writer->inputs()[0]->expr().first;
  if (!has_type(writer, MNN::OpType_ConvertTensor) || !is_packed_as(writer->inputs()[0], spec.packing)) return output;
  writer->inputs()[0]->setName(spec.name);
  return writer->inputs()[0];
}

inline void pack_input(const VARP& input, const TensorSpec& spec, const std::vector<EXPRP>& graph) {
  EXPRP reached = input->expr().first;
  do {  // An input whose values are also read row-major has to arrive row-major.
    std::vector<EXPRP> readers;
    for (const EXPRP& expr : graph) {
      for (const VARP& read : expr->inputs()) {
        if (read.get() && read->expr().first == reached && !has_type(expr, MNN::OpType_Shape)) readers.push_back(expr);
      }
    }
    if (readers.size() != 1) return;
    reached = readers[0];
  } while (keeps_order(reached));
  const VARP converted = Variable::create(reached);
  if (!has_type(reached, MNN::OpType_ConvertTensor) || !is_packed_as(converted, spec.packing)) return;
  Expr::replace(reached, _Input(converted->getInfo()->dim, NC4HW4)->expr().first);
  input->setName(spec.name + " in row-major");
  converted->setName(spec.name);
}

}  // namespace edges

inline std::string with_packed_edges(const std::string& model, const WorkerConfig& config) {
  using namespace edges;
  const std::map<std::string, VARP> named =
      Variable::loadMap(reinterpret_cast<const uint8_t*>(model.data()), model.size());
  std::vector<VARP> outputs;
  for (const TensorSpec& spec : config.outputs) {
    if (spec.role == Role::Output && named.count(spec.name))
      outputs.push_back(packed_output(named.at(spec.name), spec));
  }
  const std::vector<EXPRP> graph = Variable::getExecuteOrder(outputs);
  for (const TensorSpec& spec : config.inputs) {
    if (spec.packing.channels && named.count(spec.name)) pack_input(named.at(spec.name), spec, graph);
  }
  const std::vector<int8_t> saved = Variable::save(outputs);
  return {saved.begin(), saved.end()};
}

}  // namespace mkb::mnn
