// Computes the nodes whose results are known before the graph runs, such as the arithmetic on shapes.
#pragma once

#include "single_nodes.hpp"

namespace kernels::graph {

// The results that are the same at all of the graph's shapes, by name.
using Folded = std::map<std::string, Storage>;

template <class Element>
KERNELS_SETUP void fill_constant(Model& model, Value& value, Element element) {
  void* data = model.allocate(value);
  for (int64_t i = 0; i < value.size(); ++i) {
    if (value.dtype == kReal) static_cast<Real*>(data)[i] = element(i);
    if (value.dtype != kReal) static_cast<int32_t*>(data)[i] = element(i);
  }
}

KERNELS_SETUP inline void compute_now(const Node& node, const std::vector<void*>& results) {
  const mkb::detail::Node nothing;
  LentThreads this_thread;
  const mkb::Op op(nothing, this_thread);
  Program program;
  Planner planner(op, program);
  for (size_t i = 0; i < results.size(); ++i) {
    const Value* y = node.outputs[i];
    if (y) planner.reserve(y, program.fixed(results[i]), row_major(y->rank()));
  }
  plan_single(planner, node);
  for (const Value* y : node.outputs) planner.deliver(y);
  program.place_buffers();
  program.run(op);
}

// Halves count exactly only up to 2,048, and a size that was rounded would give a wrong shape.
KERNELS_SETUP inline void check_sizes_survive(const Node& node) {
  const Value &x = *node.inputs[0], &y = *node.output();
  if (!kHalfPrecision || node.type != "Cast" || x.dtype != DType::Int32 || y.dtype != kReal || x.lasts) return;
  for (int64_t i = 0; i < x.size(); ++i) require(x.element(i) == y.element(i), "a size is too large for a half");
}

KERNELS_SETUP inline void fold(Model& model, const Node& node, Folded& folded) {
  const Value& x = node.operand(0);
  if (among(node.type, " Shape Size ")) {
    const Shape extents = node.type == "Size" ? Shape{x.size()} : extents_asked(node);
    return fill_constant(model, *node.output(), [&](int64_t i) { return extents[i]; });
  }
  bool lasts = true;
  for (const Value* value : node.inputs) {
    if (value && !value->constant) return;
    lasts = lasts && (!value || value->lasts);
  }
  if (node.type == "Range") {
    return fill_constant(model, *node.output(),
                         [&](int64_t i) { return x.element(0) + i * node.inputs[2]->element(0); });
  }
  const bool known = node.output() && folded.count(node.output()->name);
  std::vector<void*> results;
  Folded made;
  for (Value* y : node.outputs) {
    if (y && lasts && !known) made[y->name] = Storage(bytes_of(y->dtype, y->size()));
    results.push_back(!y ? nullptr : lasts ? (known ? folded : made)[y->name].data() : model.allocate(*y));
  }
  if (!known) compute_now(node, results);
  folded.merge(made);
  for (size_t i = 0; i < results.size(); ++i) {
    if (node.outputs[i]) node.outputs[i]->constant = results[i], node.outputs[i]->lasts = lasts;
  }
  check_sizes_survive(node);
}

}  // namespace kernels::graph
