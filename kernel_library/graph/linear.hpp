// Plans a product with constant weights.
#pragma once

#include "../layers/linear.hpp"
#include "packings.hpp"
#include "planner.hpp"

namespace kernels::graph {

// What a layer's epilogue adds or multiplies by, as rows like those of its output.
KERNELS_SETUP inline Strided operand_rows(Planner& planner, const Node& node, const Weighted& layer) {
  const Value* operand = node.inputs[Weighted::kOperand];
  if (!operand) return {};
  const Shape shape = permuted(permuted(node.output()->shape, layer.order), inverse(layer.operand_order));
  return planner.rows(planner.find(operand).expanded(shape), layer.operand_order);
}

KERNELS_SETUP inline void plan_linear(Planner& planner, const Node& node, Packings& packings) {
  const Weighted& weighted = node.as<Weighted>();
  const Value* given = node.inputs[Weighted::kX];
  const Strided x = planner.rows(planner.find(given), row_major(given->rank()));
  const Strided operand = operand_rows(planner, node, weighted), y = planner.make_rows(node.output(), weighted.order);
  const layers::Linear layer(planner.op, packings.matrix(weighted), x.rows());
  Epilogue fixed = weighted.epilogue;
  fixed.operand_stride = operand.row_stride();
  Program& program = planner.program;
  const std::array at{program.use(x), program.use(operand), program.use(y), planner.scratch(layer.scratch())};
  program.add([layer, fixed, at, x_stride = x.row_stride(), y_stride = y.row_stride()](const mkb::Op& op) {
    Epilogue epilogue = fixed;
    epilogue.operand = at[1].get();
    layer.run(op, at[0].get(), x_stride, at[2].get(), y_stride, epilogue, at[3].get());
  });
}

}  // namespace kernels::graph
