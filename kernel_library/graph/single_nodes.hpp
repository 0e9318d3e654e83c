// Plans a node that is not fused with any other: as a view, as a copy, or with its operator's own kernel.
#pragma once

#include "activations.hpp"
#include "chaining.hpp"
#include "shapes.hpp"

namespace kernels::graph {

KERNELS_SETUP inline void plan_reshape(Planner& planner, const Node& node) {
  const Value* y = node.output();
  const Strided x = planner.find(node.inputs[0]);
  if (const std::optional<Strided> view = x.reshaped(y->shape)) return planner.bind(y, *view);
  planner.copy(x, *planner.make_dense(y, row_major(y->rank())).reshaped(x.shape));
}

KERNELS_SETUP inline void plan_concat(Planner& planner, const Node& node) {
  const auto smaller = [](Value* a, Value* b) { return (a->constant ? 0 : a->size()) < (b->constant ? 0 : b->size()); };
  const Shape order = planner.find(*std::max_element(node.inputs.begin(), node.inputs.end(), smaller)).order();
  for (size_t i = 0; i < node.inputs.size(); ++i)
    planner.copy(planner.find(node.inputs[i]), planner.slot(node, i, order));
}

// Returns whether the node only moves or chooses elements in a way that is known beforehand.
KERNELS_SETUP inline bool plan_movement(Planner& planner, const Node& node) {
  const std::string& type = node.type;
  Strided x = planner.find(node.inputs[0]);
  if (among(type, " Flatten Identity Reshape Squeeze Unsqueeze ")) {
    plan_reshape(planner, node);
  } else if (type == "Concat") {
    plan_concat(planner, node);
  } else if (type == "Transpose") {
    planner.bind(node.output(), x.transposed(permutation(node)));
  } else if (type == "Expand") {
    planner.bind(node.output(), x.expanded(node.output()->shape));
  } else if (type == "Slice") {
    const Cut cut = cut_of(node);
    for (size_t axis = 0; axis < x.shape.size(); ++axis)
      x = x.sliced(axis, cut.starts[axis], cut.shape[axis], cut.steps[axis]);
    planner.bind(node.output(), x);
  } else if (type == "Split") {
    const size_t axis = axis_of(node);
    const Shapes pieces = pieces_of(node);
    for (size_t i = 0, start = 0; i < pieces.size(); start += pieces[i++][axis]) {
      planner.bind(node.outputs[i], x.sliced(axis, start, pieces[i][axis]));
    }
  } else if (type == "Gather" && node.inputs[1]->is_scalar()) {
    const size_t axis = axis_of(node);
    const int64_t index = node.inputs[1]->element(0), extent = x.shape[axis];
    require(-extent <= index && index < extent, "an index is outside the axis");
    planner.bind(node.output(), *x.sliced(axis, (index + extent) % extent, 1).reshaped(node.output()->shape));
  } else {
    return false;
  }
  return true;
}

KERNELS_SETUP inline void plan_activation(Planner& planner, const Node& node, const Activation& function) {
  const Strided given = planner.find(node.inputs[0]);
  const Shape order = given.order();
  const Strided x = planner.dense(given, order), y = planner.make_dense(node.output(), order);
  Program& program = planner.program;
  program.add([function, size = x.size(), from = program.use(x), to = program.use(y)](const mkb::Op& op) {
    parallel_spans(op, size, 4, [&](int64_t begin, int64_t end) {
      function.on_row(from.get() + begin, to.get() + begin, end - begin);
    });
  });
}

// The kernels of single operators take bytes for 32-bit integers, apart from those for quantizing.
KERNELS_SETUP inline void check_types(const Node& node, const Chained::Ports& ports) {
  if (among(node.type, " DequantizeLinear QuantizeLinear ")) return;
  for (const Chained::Port& port : ports) {
    require(!port.value || bytes_of(port.dtype, 1) > 1, "its kernel does not take 8-bit or 4-bit integers");
  }
}

// A function of single elements can take them in any order, so it follows the first input that is not broadcast.
KERNELS_SETUP inline Shape order_to_follow(Planner& planner, const Node& node) {
  for (const Value* value : node.inputs) {
    if (value && !value->constant && value->shape == node.output()->shape) return planner.find(value).order();
  }
  return row_major(node.output()->rank());
}

KERNELS_SETUP inline void plan_with_own_kernel(Planner& planner, const Node& node) {
  const bool elementwise = among(node.type, kUnary) || among(node.type, kBroadcasting);
  const Shape order = elementwise ? order_to_follow(planner, node) : Shape{};
  Chained::Ports reads = Chained::ports(node.inputs), writes = Chained::ports(node.outputs);
  std::vector<Strided> inputs, outputs;
  for (Chained::Port& port : reads) {
    Strided place = planner.find(port.value);
    if (elementwise && port.value) place = place.expanded(with_rank(place.shape, order.size())).transposed(order);
    inputs.push_back(planner.dense(place));
    port.shape = place.shape;
    if (inputs.back().buffer != place.buffer) port.constant = nullptr;
  }
  for (Chained::Port& port : writes) {
    outputs.push_back(planner.make_dense(port.value, elementwise ? order : row_major(port.shape.size())));
    if (elementwise) port.shape = permuted(port.shape, order);
  }
  // Rows of bytes, as in a quantized table of embeddings, are gathered four bytes at a time.
  if (node.type == "Gather" && bytes_of(reads[0].dtype, 4) == 4 && reads[0].shape.back() % 4 == 0 &&
      axis_of(node) + 1 < reads[0].shape.size()) {
    for (Chained::Port* port : {&reads[0], &writes[0]}) port->shape.back() /= 4, port->dtype = DType::Int32;
  }
  check_types(node, reads), check_types(node, writes);
  Chained::add(planner.program,
               std::make_shared<Chained>(planner.op, node.type, reads, writes, node.source->attributes), inputs,
               outputs);
}

KERNELS_SETUP inline void plan_single(Planner& planner, const Node& node) {
  if (plan_movement(planner, node)) return;
  if (node.outputs.size() == 1 && node.output()->size() == 0) {
    planner.make_dense(node.output(), row_major(node.output()->rank()));
  } else if (const std::optional<Activation> function = activation_of(node)) {
    plan_activation(planner, node, *function);
  } else {
    plan_with_own_kernel(planner, node);
  }
}

}  // namespace kernels::graph
