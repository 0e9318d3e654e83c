// The shapes that come of moving and choosing elements.
#pragma once

#include "model.hpp"

namespace kernels::graph {

using Shapes = std::vector<Shape>;

KERNELS_SETUP inline Shape part(const Shape& shape, size_t first, size_t last = kMaxRank) {
  last = std::min(last, shape.size());
  return Shape(shape.begin() + std::min(first, last), shape.begin() + last);
}

KERNELS_SETUP inline Shape joined(Shape shape, const Shape& more) {
  shape.insert(shape.end(), more.begin(), more.end());
  return shape;
}

KERNELS_SETUP inline Shape permuted(const Shape& shape, const Shape& order) {
  Shape result;
  for (int64_t axis : order) result.push_back(shape.at(axis));
  return result;
}

// The order that undoes another.
KERNELS_SETUP inline Shape inverse(const Shape& order) {
  Shape result(order.size());
  for (size_t i = 0; i < order.size(); ++i) result[order[i]] = i;
  return result;
}

KERNELS_SETUP inline Shape with_rank(const Shape& shape, size_t rank, int64_t filler = 1) {
  return joined(Shape(rank - std::min(rank, shape.size()), filler), shape);
}

KERNELS_SETUP inline Shape broadcast(const Shape& left, const Shape& right) {
  Shape a = with_rank(left, right.size());
  const Shape b = with_rank(right, a.size());
  for (size_t axis = 0; axis < a.size(); ++axis) {
    require(a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1, "its inputs' shapes cannot be broadcast");
    if (a[axis] == 1) a[axis] = b[axis];
  }
  return a;
}

KERNELS_SETUP inline size_t axis_of(const Node& node) {
  return resolve_axis(node.integer("axis", 0), node.operand(0).shape);
}

// For each axis of a Transpose's output, the axis of its input.
KERNELS_SETUP inline Shape permutation(const Node& node) {
  const Shape all = first_axes(node.operand(0).rank()), order = node.attr("perm", Shape(all.rbegin(), all.rend()));
  require(std::is_permutation(all.begin(), all.end(), order.begin(), order.end()), "perm must name each axis once");
  return order;
}

// What a Slice takes of each axis.
struct Cut {
  Shape starts, steps, shape;
};

KERNELS_SETUP inline Cut cut_of(const Node& node) {
  const Shape &x = node.operand(0).shape, starts = node.integers(1, "starts"), ends = node.integers(2, "ends");
  const Shape axes = node.integers(3, "axes", first_axes(starts.size()));
  const Shape steps = node.integers(4, "steps", Shape(starts.size(), 1));
  Cut cut{Shape(x.size()), Shape(x.size(), 1), x};
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t axis = resolve_axis(axes.at(i), x);
    const int64_t extent = x[axis], step = steps.at(i), back = step < 0;
    require(step != 0, "a step is zero");
    const auto place = [=](int64_t given, int64_t lowest) {
      return std::min(std::max(given < 0 ? given + extent : given, lowest), extent - back);
    };
    const int64_t start = place(starts[i], 0), distance = (place(ends.at(i), -back) - start) * (back ? -1 : 1);
    cut.shape[axis] = distance > 0 ? divide_up(distance, std::abs(step)) : 0;
    cut.starts[axis] = distance > 0 ? start : 0, cut.steps[axis] = step;
  }
  return cut;
}

KERNELS_SETUP inline Shape reshaped(const Node& node) {
  const Value& x = node.operand(0);
  Shape shape = node.integers(1, "shape");
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && !node.integer("allowzero", 0)) shape[axis] = x.shape.at(axis);
  }
  const auto open = std::find(shape.begin(), shape.end(), -1);
  if (open != shape.end() && volume(shape) != 0) *open = x.size() / -volume(shape);
  require(volume(shape) == x.size(), "the new shape has another number of elements");
  return shape;
}

KERNELS_SETUP inline Shape squeezed(const Shape& x, const Shape& axes) {
  std::vector<bool> dropped(x.size(), axes.empty());
  for (int64_t axis : axes) dropped[resolve_axis(axis, x)] = true;
  Shape shape;
  for (size_t axis = 0; axis < x.size(); ++axis) {
    require(axes.empty() || !dropped[axis] || x[axis] == 1, "an axis to remove has more than one element");
    if (!dropped[axis] || x[axis] != 1) shape.push_back(x[axis]);
  }
  return shape;
}

KERNELS_SETUP inline Shape unsqueezed(const Shape& x, const Shape& axes) {
  Shape shape(x.size() + axes.size(), -1);
  for (int64_t axis : axes) shape[resolve_axis(axis, shape)] = 1;
  size_t next = 0;
  for (int64_t& extent : shape) {
    if (extent < 0) extent = x.at(next++);
  }
  return shape;
}

KERNELS_SETUP inline Shape concatenated(const Node& node) {
  Shape shape = node.operand(0).shape;
  const size_t axis = axis_of(node);
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    Shape piece = node.operand(i).shape;
    shape[axis] += piece.at(axis);
    piece[axis] = shape[axis];
    require(piece == shape, "its inputs differ along another axis");
  }
  return shape;
}

KERNELS_SETUP inline Shapes pieces_of(const Node& node) {
  const Shape &x = node.operand(0).shape, given = node.integers(1, "split");
  const size_t axis = axis_of(node);
  Shapes shapes(node.outputs.size(), x);
  int64_t left = x[axis];
  for (size_t i = 0; i < shapes.size(); ++i) {
    left -= shapes[i][axis] = given.empty() ? std::min(left, divide_up(x[axis], shapes.size())) : given.at(i);
  }
  require(left == 0, "its pieces do not add up to the axis");
  return shapes;
}

// The extents that a Shape node gives.
KERNELS_SETUP inline Shape extents_asked(const Node& node) {
  const Value& x = node.operand(0);
  const auto place = [&](int64_t given) { return std::max<int64_t>(given < 0 ? given + x.rank() : given, 0); };
  return part(x.shape, place(node.integer("start", 0)), place(node.integer("end", x.rank())));
}

KERNELS_SETUP inline int64_t range_length(const Node& node) {
  for (int i = 0; i < 3; ++i) require(node.operand(i).is_scalar(), "its length depends on the graph's values");
  const double delta = node.inputs[2]->element(0);
  require(delta != 0, "its step is zero");
  return std::max(std::ceil((node.inputs[1]->element(0) - node.inputs[0]->element(0)) / delta), 0.);
}

// Empty for any other operator.
KERNELS_SETUP inline Shapes layout_shapes(const Node& node) {
  const std::string& type = node.type;
  Shape x = node.operand(0).shape;
  if (type == "Reshape") return {reshaped(node)};
  if (type == "Squeeze") return {squeezed(x, node.integers(1, "axes"))};
  if (type == "Unsqueeze") return {unsqueezed(x, node.integers(1, "axes"))};
  if (type == "Transpose") return {permuted(x, permutation(node))};
  if (type == "Expand") return {broadcast(x, node.integers(1, ""))};
  if (type == "Slice") return {cut_of(node).shape};
  if (type == "Concat") return {concatenated(node)};
  if (type == "Split") return pieces_of(node);
  if (type == "Shape") return {Shape(1, extents_asked(node).size())};
  if (type == "Size") return {Shape{}};
  if (type == "Range") return {Shape(1, range_length(node))};
  if (type == "GatherElements") return {node.operand(1).shape};
  if (type == "Flatten") {
    const int64_t given = node.integer("axis", 1), axis = given < 0 ? given + x.size() : given;
    return {{volume(x, 0, axis), volume(x, axis)}};
  }
  if (type == "Gather") {
    const size_t axis = axis_of(node);
    return {joined(joined(part(x, 0, axis), node.operand(1).shape), part(x, axis + 1))};
  }
  if (type == "GatherND") {
    const Shape& indices = node.operand(1).shape;
    const size_t last = resolve_axis(-1, indices);
    return {joined(part(indices, 0, last), part(x, node.integer("batch_dims", 0) + indices[last]))};
  }
  if (type == "OneHot") {
    const size_t axis = resolve_axis(node.integer("axis", -1), Shape(x.size() + 1));
    x.insert(x.begin() + axis, node.integers(1, "").at(0));
    return {x};
  }
  if (type == "Tile") {
    const Shape repeats = node.integers(1, "");
    for (size_t axis = 0; axis < x.size(); ++axis) x[axis] *= repeats.at(axis);
    return {x};
  }
  if (type == "Pad") {
    const Shape pads = node.integers(1, "pads"), axes = node.integers(3, "", first_axes(x.size()));
    for (size_t i = 0; i < axes.size(); ++i) x[resolve_axis(axes[i], x)] += pads.at(i) + pads.at(axes.size() + i);
    return {x};
  }
  if (type == "DepthToSpace") {
    const int64_t side = std::max<int64_t>(node.integer("blocksize", 1), 1);
    return {{x.at(0), x.at(1) / (side * side), x.at(2) * side, x.at(3) * side}};
  }
  return {};
}

}  // namespace kernels::graph
