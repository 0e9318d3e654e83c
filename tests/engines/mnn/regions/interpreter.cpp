// A resizable kernel for small graphs, which computes everything as floats. It turns down more rows than it is told.
#include <cstdio>

namespace {

struct Value {
  std::vector<int64_t> shape;
  std::vector<float> data;
};

Value read(const mkb::Tensor& tensor) {
  Value value{tensor.shape(), std::vector<float>(tensor.size())};
  if (reinterpret_cast<uintptr_t>(tensor.data<void>()) % 64) throw std::runtime_error("a tensor is not aligned");
  for (int64_t i = 0; tensor.data<void>() && i < tensor.size(); ++i) {
    switch (tensor.dtype()) {
      case mkb::DType::Int32:
      case mkb::DType::Bool:
        value.data[i] = tensor.data<int32_t>()[i];
        break;
      case mkb::DType::Int8:
        value.data[i] = tensor.data<int8_t>()[i];
        break;
      case mkb::DType::UInt8:
        value.data[i] = tensor.data<uint8_t>()[i];
        break;
      default:
        value.data[i] = tensor.data<mkb::Real>()[i];
    }
  }
  return value;
}

Value compute(const std::string& type, Value a, const Value& b) {
  if (type == "Gather") {
    Value rows{b.shape, {}};
    rows.shape.push_back(a.shape[1]);
    for (int row : b.data)
      rows.data.insert(rows.data.end(), &a.data[row * a.shape[1]], &a.data[row * a.shape[1]] + a.shape[1]);
    return rows;
  }
  if (type == "MatMul") {
    const int64_t depth = b.shape[0], width = b.shape[1];
    Value product{a.shape, std::vector<float>(a.data.size() / depth * width)};
    product.shape.back() = width;
    for (size_t i = 0; i < product.data.size(); ++i) {
      for (int64_t k = 0; k < depth; ++k)
        product.data[i] += a.data[i / width * depth + k] * b.data[k * width + i % width];
    }
    return product;
  }
  if (type == "Concat") {
    a.shape[0] += b.shape[0];
    a.data.insert(a.data.end(), b.data.begin(), b.data.end());
  }
  for (size_t i = 0; type == "Add" && i < a.data.size(); ++i) a.data[i] += b.data[i % b.data.size()];
  return a;
}

class Interpreter : public mkb::Kernel {
  std::vector<std::vector<int64_t>> output_shapes(const mkb::Op& op) override {
    const Value last = evaluate(op).at(op.nodes().back().outputs[0]);
    if (int64_t(last.data.size()) / last.shape.back() > op.attr<int64_t>("most_rows", 0))
      throw std::runtime_error("too many rows");
    return {last.shape};
  }

  void prepare(const mkb::Op& op) override {
    if (op.attr<int64_t>("most_rows", 0) == 0) throw std::runtime_error("no rows at all");
    if (!std::exchange(was_prepared_, true)) std::puts("packed");
  }

  void run(const mkb::Op& op) override {
    const Value last = evaluate(op).at(op.nodes().back().outputs[0]);
    std::copy(last.data.begin(), last.data.end(), op.output(0).data<mkb::Real>());
  }

  static std::map<std::string, Value> evaluate(const mkb::Op& op) {
    std::map<std::string, Value> values;
    for (const mkb::GraphNode& node : op.nodes()) {
      for (const std::string& name : node.inputs) {
        if (op.input_index(name) >= 0) values[name] = read(op.input(op.input_index(name)));
      }
      values[node.outputs[0]] = compute(node.type, values.at(node.inputs.front()), values.at(node.inputs.back()));
    }
    return values;
  }

  bool was_prepared_ = false;
};

}  // namespace

MKB_KERNEL(Interpreter)
