// A task's nodes and tensors, in a form that can be rewritten.
#pragma once

#include <deque>
#include <functional>

#include "../shared/parallel.hpp"
#include "../shared/tensors.hpp"

namespace kernels::graph {

using mkb::DType;
constexpr DType kReal = sizeof(mkb::Real) == 2 ? DType::Float16 : DType::Float32;

inline int64_t bytes_of(DType dtype, int64_t elements) {
  if (dtype == DType::Int4) return divide_up(elements, 2);
  return elements * (dtype == DType::Int8 || dtype == DType::UInt8 ? 1 : dtype == DType::Float16 ? 2 : 4);
}

// Memory that starts on a cache line, and has one more line after its end. It is not cleared.
class Storage {
 public:
  Storage() = default;
  explicit Storage(int64_t bytes) : bytes_(new char[bytes + 2 * kLine]) {}

  char* data() const { return bytes_.get() + -reinterpret_cast<uintptr_t>(bytes_.get()) % kLine; }

  static constexpr int64_t kLine = 64;

 private:
  std::unique_ptr<char[]> bytes_;
};

struct Node;

struct Value {
  std::string name;
  Shape shape;
  DType dtype = kReal;
  const void* constant = nullptr;  // The elements in row-major order, if they are known before the graph runs.
  bool lasts = false;              // Whether a constant is the same at all of the graph's shapes.
  int input = -1, output = -1;     // Its place among the graph's inputs and outputs.
  Node* writer = nullptr;
  std::vector<Node*> readers;

  int64_t size() const { return volume(shape); }
  int64_t rank() const { return shape.size(); }
  bool is_private() const { return readers.size() == 1 && output < 0; }  // Whether it can vanish in its reader.
  bool is_scalar() const { return constant && size() == 1; }

  double element(int64_t index) const {
    if (dtype == kReal) return static_cast<const mkb::Real*>(constant)[index];
    require(dtype == DType::Int32 || dtype == DType::Bool, "expected floats or 32-bit integers");
    return static_cast<const int32_t*>(constant)[index];
  }
};

// What a node that stands for several of ONNX's knows besides its inputs.
struct Fusion {
  virtual ~Fusion() = default;
};

struct Node {
  std::string type;
  std::vector<Value*> inputs, outputs;  // Null where omitted.
  const mkb::GraphNode* source;         // Has the attributes.
  int number;                           // The place of `source` among the task's nodes.
  std::shared_ptr<Fusion> fusion;

  Value* input(size_t i) const { return i < inputs.size() ? inputs[i] : nullptr; }
  Value* output() const { return outputs[0]; }

  const Value& operand(size_t i) const {
    require(input(i), "an input is missing");
    return *inputs[i];
  }

  template <class T>
  T attr(const std::string& name, T fallback) const {
    return source->attr(name, std::move(fallback));
  }
  int64_t integer(const char* name, int64_t fallback) const { return attr(name, fallback); }

  // Axes, bounds or sizes, which older opsets give as an attribute and newer ones as an input.
  KERNELS_SETUP Shape integers(size_t i, const char* name, Shape fallback = {}) const {
    if (!input(i)) return attr(name, fallback);
    require(inputs[i]->constant, "its axes, bounds or sizes depend on the values of the graph's inputs");
    Shape values(inputs[i]->size());
    for (size_t k = 0; k < values.size(); ++k) values[k] = inputs[i]->element(k);
    return values;
  }

  template <class F>
  F& as() const {
    return static_cast<F&>(*fusion);
  }
};

// Whether `word` is one of `words`, which have a space before and after each.
inline bool among(const std::string& word, const char* words) { return strstr(words, (" " + word + " ").c_str()); }

// Calls fn, and says in any error which node it is about.
KERNELS_SETUP inline void about(const Node& node, const std::function<void()>& fn) {
  try {
    fn();
  } catch (const std::logic_error& error) {
    throw std::invalid_argument("node " + std::to_string(node.number) + " (" + node.source->type +
                                "): " + error.what());
  }
}

class Model {
 public:
  KERNELS_SETUP explicit Model(const mkb::Op& op) {
    require(!op.nodes().empty(), "this kernel takes a graph, and each single operator has a kernel of its own");
    std::map<std::string, Value*> named{{"", nullptr}};
    for (const mkb::GraphNode& source : op.nodes()) {
      Node& node = storage_.emplace_back(Node{source.type, {}, {}, &source, static_cast<int>(nodes.size()), {}});
      for (const std::string& name : source.inputs) {
        if (!named.count(name)) named[name] = read_input(op, name);
        node.inputs.push_back(named[name]);
      }
      for (const std::string& name : source.outputs) {
        if (!name.empty()) named[name] = add_value(name);
        if (!name.empty()) named[name]->output = op.output_index(name);
        if (!name.empty() && named[name]->output >= 0) outputs.push_back(named[name]);
        node.outputs.push_back(named[name]);
      }
      nodes.push_back(&node);
    }
    std::sort(outputs.begin(), outputs.end(), [](Value* a, Value* b) { return a->output < b->output; });
    require(!outputs.empty() && outputs.back()->output + 1 == static_cast<int>(outputs.size()),
            "each of the graph's outputs must be written by one of its nodes");
    tidy();
  }

  std::vector<Node*> nodes;  // In an order in which they can run.
  std::vector<Value*> outputs;

  Value* add_value(const std::string& name) {
    values_.emplace_back().name = name;
    return &values_.back();
  }

  // Makes a value a constant, and returns where to write its elements.
  void* allocate(Value& value) {
    void* data = constants_.emplace_back(bytes_of(value.dtype, value.size())).data();
    value.constant = data;
    return data;
  }

  // Makes the readers of one value read another, which is equal to it.
  KERNELS_SETUP void bypass(Value* from, Value* to) {
    for (Node* reader : from->readers) std::replace(reader->inputs.begin(), reader->inputs.end(), from, to);
    to->readers.insert(to->readers.end(), from->readers.begin(), from->readers.end());
    from->readers.clear();
  }

  // Makes a node compute its outputs in another way. The nodes that only it needed lose their readers.
  KERNELS_SETUP void rewrite(Node& node, std::string type, std::vector<Value*> inputs, std::shared_ptr<Fusion> fusion) {
    for (Value* value : inputs) {
      if (value) value->readers.push_back(&node);
    }
    release(node);
    node.type = std::move(type), node.inputs = std::move(inputs), node.fusion = std::move(fusion);
  }

  // Makes another node write a node's output as well. That node must come earlier.
  static void move_output(Node& from, Node& to) {
    to.outputs.push_back(from.output());
    from.output()->writer = &to, from.outputs.clear();
  }

  // Calls fn for each node that is still needed. It may rewrite them.
  KERNELS_SETUP void visit(const std::function<void(Node&)>& fn) {
    for (Node* node : nodes) {
      if (is_needed(*node)) about(*node, [&] { fn(*node); });
    }
    tidy();
  }

  KERNELS_SETUP void visit_backwards(const std::function<void(Node&)>& fn) {
    for (auto next = nodes.rbegin(); next != nodes.rend(); ++next) {
      if (is_needed(**next)) about(**next, [&] { fn(**next); });
    }
    tidy();
  }

 private:
  // Drops the nodes that the outputs do not need, and works out again who writes and reads each value.
  KERNELS_SETUP void tidy() {
    for (Value& value : values_) value.writer = nullptr, value.readers.clear();
    std::vector<Node*> needed;
    for (auto next = nodes.rbegin(); next != nodes.rend(); ++next) {
      Node* node = *next;
      if (!is_needed(*node)) continue;
      needed.push_back(node);
      for (Value* value : node->outputs) {
        if (value) value->writer = node;
      }
      for (Value* value : node->inputs) {
        if (value) value->readers.push_back(node);
      }
    }
    nodes.assign(needed.rbegin(), needed.rend());
  }

  static bool is_needed(const Node& node) {
    return std::any_of(node.outputs.begin(), node.outputs.end(), [](const Value* value) {
      return value && !value->constant && (value->output >= 0 || !value->readers.empty());
    });
  }

  Value* read_input(const mkb::Op& op, const std::string& name) {
    Value* value = add_value(name);
    value->input = op.input_index(name);
    const mkb::Tensor& tensor = op.input(value->input);
    value->shape = tensor.shape(), value->dtype = tensor.dtype(), value->lasts = tensor.is_constant();
    if (tensor.is_constant()) value->constant = tensor.size() ? tensor.data<void>() : value;  // An empty one has none.
    return value;
  }

  void release(Node& node) {
    for (Value* value : std::exchange(node.inputs, {})) {
      if (!value) continue;
      value->readers.erase(std::find(value->readers.begin(), value->readers.end(), &node));
      if (value->writer && !is_needed(*value->writer)) release(*value->writer);
    }
  }

  std::deque<Value> values_;
  std::deque<Node> storage_;
  std::deque<Storage> constants_;
};

}  // namespace kernels::graph
