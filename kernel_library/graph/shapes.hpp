// Works out the shapes and types of a node's outputs.
#pragma once

#include "layout_shapes.hpp"
#include "window_shapes.hpp"

namespace kernels::graph {

constexpr const char* kUnary =
    " Abs Acos Acosh Asin Asinh Atan Atanh Cast Ceil Celu Clip Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish "
    "IsInf IsNaN LeakyRelu Log Mish Neg Not Reciprocal Relu Round Sigmoid Sign Sin Sinh Softplus Sqrt Swish Tan Tanh ";
constexpr const char* kBroadcasting =
    " Add And BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Or "
    "PRelu Pow Sub Sum Where Xor ";
constexpr const char* kKeepingShape =
    " BatchNormalization CumSum DequantizeLinear GroupNormalization Identity InstanceNormalization LayerNormalization "
    "LogSoftmax QuantizeLinear RMSNormalization ScatterElements ScatterND Softmax Trilu ";
constexpr const char* kReducing =
    " ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ";

// Which axes a Reduce node reduces.
KERNELS_SETUP inline std::vector<bool> axes_reduced(const Node& node) {
  const Shape &shape = node.operand(0).shape, axes = node.integers(1, "axes");
  std::vector<bool> reduced(shape.size(), axes.empty() && !node.integer("noop_with_empty_axes", 0));
  for (int64_t axis : axes) reduced[resolve_axis(axis, shape)] = true;
  return reduced;
}

KERNELS_SETUP inline Shape reduced_shape(const Node& node, const std::vector<bool>& reduced) {
  Shape shape;
  for (size_t axis = 0; axis < reduced.size(); ++axis) {
    if (!reduced[axis] || node.integer("keepdims", 1)) shape.push_back(reduced[axis] ? 1 : node.operand(0).shape[axis]);
  }
  return shape;
}

KERNELS_SETUP inline Shape product_shape(const Shape& a, const Shape& b) {
  require(!a.empty() && !b.empty(), "it does not take scalars");
  require(a.back() == b[b.size() - std::min<size_t>(b.size(), 2)], "the inner extents of its operands differ");
  Shape shape = broadcast(part(a, 0, a.size() - std::min<size_t>(a.size(), 2)),
                          part(b, 0, b.size() - std::min<size_t>(b.size(), 2)));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

// An axis of `...` is named by its distance from the last of them, which no letter equals.
KERNELS_SETUP inline Shape einsum_shape(const Node& node) {
  std::string equation = node.attr<std::string>("equation", "");
  equation.erase(std::remove(equation.begin(), equation.end(), ' '), equation.end());
  const size_t arrow = equation.find("->");
  const std::string operands = equation.substr(0, arrow) + ",";
  const auto spelled_out = [](std::string term, size_t unnamed) {
    const size_t dots = term.find("...");
    if (dots != std::string::npos) term.erase(dots, 3);
    for (size_t i = 0; i < unnamed && dots != std::string::npos; ++i) term.insert(dots, 1, static_cast<char>(i));
    return term;
  };
  std::map<char, int64_t> extents;
  size_t most_unnamed = 0;
  for (size_t i = 0, first = 0; i < node.inputs.size(); ++i, first = operands.find(',', first) + 1) {
    const Shape& shape = node.operand(i).shape;
    const std::string given = operands.substr(first, operands.find(',', first) - first);
    const size_t named = spelled_out(given, 0).size(), unnamed = shape.size() - std::min(shape.size(), named);
    const std::string term = spelled_out(given, unnamed);
    require(term.size() == shape.size(), "its equation does not fit its inputs' ranks");
    most_unnamed = std::max(most_unnamed, unnamed);
    for (size_t axis = 0; axis < term.size(); ++axis) {
      if (shape[axis] != 1 || !extents.count(term[axis])) extents[term[axis]] = shape[axis];
    }
  }
  std::string result = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (const auto& each : extents) {
    if (arrow == std::string::npos && std::count(operands.begin(), operands.end(), each.first) == 1)
      result += each.first;
  }
  Shape shape;
  for (char letter : spelled_out(result, most_unnamed)) shape.push_back(extents.at(letter));
  return shape;
}

KERNELS_SETUP inline Shapes recurrent_shapes(const Node& node) {
  const Shape &x = node.operand(0).shape, &r = node.operand(2).shape;
  const int64_t directions = r.at(0), hidden = r.at(2);
  if (node.integer("layout", 0)) {
    return {{x.at(0), x.at(1), directions, hidden}, {x[0], directions, hidden}, {x[0], directions, hidden}};
  }
  return {{x.at(0), directions, x.at(1), hidden}, {directions, x[1], hidden}, {directions, x[1], hidden}};
}

KERNELS_SETUP inline Shapes shapes_of(const Node& node) {
  const std::string& type = node.type;
  Shape x = node.operand(0).shape;
  if (among(type, kBroadcasting)) {
    for (size_t i = 1; i < node.inputs.size(); ++i) x = broadcast(x, node.operand(i).shape);
    return {x};
  }
  if (type == "LayerNormalization") {
    Shape statistics = x;
    std::fill(statistics.begin() + resolve_axis(node.integer("axis", -1), x), statistics.end(), 1);
    return {x, statistics, statistics};
  }
  if (among(type, kUnary) || among(type, kKeepingShape)) return {x};
  if (type == "DynamicQuantizeLinear") return {x, {}, {}};
  if (among(type, kReducing)) return {reduced_shape(node, axes_reduced(node))};
  if (among(type, " ArgMax ArgMin ")) {
    std::vector<bool> reduced(x.size());
    reduced[resolve_axis(node.integer("axis", 0), x)] = true;
    return {reduced_shape(node, reduced)};
  }
  if (type == "TopK") {
    x[resolve_axis(node.integer("axis", -1), x)] = node.integers(1, "").at(0);
    return {x, x};
  }
  if (among(type, " MatMul MatMulInteger ")) return {product_shape(x, node.operand(1).shape)};
  if (type == "Gemm") {
    return {{x.at(node.integer("transA", 0) != 0), node.operand(1).shape.at(node.integer("transB", 0) == 0)}};
  }
  if (type == "Einsum") return {einsum_shape(node)};
  if (type == "Det") return {part(x, 0, resolve_axis(-2, x))};
  if (among(type, " RNN GRU LSTM ")) return recurrent_shapes(node);
  if (Shapes shapes = window_shapes(node); !shapes.empty()) return shapes;
  if (Shapes shapes = layout_shapes(node); !shapes.empty()) return shapes;
  throw std::invalid_argument("the library does not know this operator");
}

KERNELS_SETUP inline DType from_onnx(int64_t number) {
  if (number == 1) return kReal;
  if (number == 2 || number == 3) return number == 2 ? DType::UInt8 : DType::Int8;
  if (number == 9) return DType::Bool;
  require(number == 6 || number == 7, "the library does not have its element type");
  return DType::Int32;
}

KERNELS_SETUP inline DType type_of(const Node& node, size_t output) {
  const std::string& type = node.type;
  if (among(type, " Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual ")) return DType::Bool;
  if (among(type, " ArgMax ArgMin MatMulInteger Shape Size ")) return DType::Int32;
  if (among(type, " MaxPool TopK ") && output == 1) return DType::Int32;
  if (type == "Cast") return from_onnx(node.integer("to", 0));
  if (type == "DequantizeLinear") return kReal;
  if (type == "DynamicQuantizeLinear") return output == 1 ? kReal : DType::UInt8;
  if (type == "QuantizeLinear")
    return node.input(2) ? node.inputs[2]->dtype : from_onnx(node.integer("output_dtype", 2));
  return node.operand(among(type, " OneHot Where ") ? 2 : 0).dtype;
}

KERNELS_SETUP inline void infer(const Node& node) {
  const Shapes shapes = shapes_of(node);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (!node.outputs[i]) continue;
    require(i < shapes.size(), "the library does not give all of its outputs");
    require(std::all_of(shapes[i].begin(), shapes[i].end(), [](int64_t extent) { return extent >= 0; }),
            "its inputs are too small");
    node.outputs[i]->shape = shapes[i], node.outputs[i]->dtype = type_of(node, i);
  }
}

}  // namespace kernels::graph
