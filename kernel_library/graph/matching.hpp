// Reads expressions from a graph, whichever way round an exporter wrote them.
#pragma once

#include <optional>

#include "layout_shapes.hpp"

namespace kernels::graph {

// The node that writes a value, if it is of this type.
KERNELS_SETUP inline Node* made_by(const Value* value, const char* type) {
  return value && !value->constant && value->writer && value->writer->type == type ? value->writer : nullptr;
}

// The same, if no other node reads the value.
inline Node* made_only_by(const Value* value, const char* type) {
  return value && value->is_private() ? made_by(value, type) : nullptr;
}

// Whether a number from the graph is a mathematical constant, as far as it was written and stored.
inline bool near(double given, double exact) {
  return std::abs(given - exact) <= (sizeof(mkb::Real) == 2 ? 2e-3 : 1e-5) * std::abs(exact);
}

// Whether an operand is a single float that leaves the shape of the other as it is.
inline bool is_number(const Value* operand, const Value* other) {
  return operand->is_scalar() && operand->dtype == kReal && operand->rank() <= other->rank();
}

// value = term + addend
struct Shifted {
  Value* term = nullptr;
  double addend = 0;
};

KERNELS_SETUP inline Shifted as_shifted(const Value* value) {
  const Node* add = made_by(value, "Add");
  for (int side = 0; add && side < 2; ++side) {
    if (is_number(add->inputs[side], add->inputs[!side])) return {add->inputs[!side], add->inputs[side]->element(0)};
  }
  return {};
}

// value = factor * term, through any number of multiplications and divisions by numbers.
struct Scaled {
  Value* term;
  double factor = 1;
};

KERNELS_SETUP inline Scaled as_scaled(Value* value) {
  const Node* node = made_by(value, "Mul") ? value->writer : made_by(value, "Div");
  for (int side = node && node->type == "Div"; node && side < 2; ++side) {
    if (!is_number(node->inputs[side], node->inputs[!side])) continue;
    const Scaled inner = as_scaled(node->inputs[!side]);
    const double number = node->inputs[side]->element(0);
    return {inner.term, node->type == "Div" ? inner.factor / number : inner.factor * number};
  }
  return {value};
}

// value = factor * (all the terms multiplied). A square or a cube counts as two or three terms.
struct Multiplied {
  std::vector<Value*> terms;
  double factor = 1;

  bool is(const Value* x, size_t power, double exact) const {
    return terms.size() == power && std::count(terms.begin(), terms.end(), x) == int(power) && near(factor, exact);
  }
};

// `whole` is not taken apart, though it may itself be a product.
KERNELS_SETUP inline Multiplied as_multiplied(Value* value, const Value* whole, int depth = 4) {
  const Node* node = value == whole || value->constant || depth == 0 ? nullptr : value->writer;
  if (node && node->type == "Pow" && node->inputs[1]->is_scalar() && node->inputs[0]->shape == value->shape) {
    const double power = node->inputs[1]->element(0);
    if (power == 2 || power == 3) return {std::vector(static_cast<size_t>(power), node->inputs[0])};
  }
  const bool divides = node && node->type == "Div" && is_number(node->inputs[1], value);
  if (!divides && !(node && node->type == "Mul")) return {{value}};
  Multiplied product;
  for (int side : {0, 1}) {
    Value* operand = node->inputs[side];
    if (is_number(operand, node->inputs[!side])) {
      product.factor *= divides ? 1 / operand->element(0) : operand->element(0);
      continue;
    }
    const Multiplied inner = as_multiplied(operand, whole, depth - 1);
    product.terms.insert(product.terms.end(), inner.terms.begin(), inner.terms.end());
    product.factor *= inner.factor;
  }
  return product;
}

// Whether a value is a float constant that, broadcast against `shape`, varies along one axis at most.
KERNELS_SETUP inline bool lies_along(const Value* value, const Shape& shape, size_t axis) {
  if (!value->constant || value->dtype != kReal || value->shape.size() > shape.size()) return false;
  return value->size() == 1 ||
         (value->size() == shape[axis] && with_rank(value->shape, shape.size())[axis] == shape[axis]);
}

// Where a piece starts in the value that it was cut from along one axis, or -1.
KERNELS_SETUP inline int64_t start_in(const Value& value, const Value& piece, size_t axis) {
  const Node* cutter = piece.writer;
  if (!cutter || !among(cutter->type, " Slice Split ") || cutter->inputs[0] != &value) return -1;
  Shape uncut = piece.shape;
  uncut[axis] = value.shape[axis];
  if (uncut != value.shape) return -1;
  if (cutter->type == "Slice") {
    const Cut cut = cut_of(*cutter);
    return cut.steps == Shape(uncut.size(), 1) ? cut.starts[axis] : -1;
  }
  if (axis_of(*cutter) != axis) return -1;
  const Shapes pieces = pieces_of(*cutter);
  int64_t start = 0;
  for (size_t i = 0; cutter->outputs[i] != &piece; ++i) start += pieces[i][axis];
  return start;
}

}  // namespace kernels::graph
