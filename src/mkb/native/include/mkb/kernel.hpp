// The whole interface of a portable kernel: derive from mkb::Kernel, and name the class in MKB_KERNEL.
#ifndef MKB_KERNEL_HPP
#define MKB_KERNEL_HPP

// These come precompiled with this header, so using them adds nothing to a kernel's build time.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>
#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace mkb {

// ONNX's int64 is stored as int32_t (it saturates), and a boolean as int32_t 0 or 1.
// Int4, which only a constant can be, is stored two to a byte in row-major order, the first in the byte's low half.
enum class DType { Float32, Int32, Bool, Float16, Int8, UInt8, Int4 };

// The elements of every float tensor, constants included. At fp16, which only Arm has, they are halves.
#ifdef MKB_FP16
using Half = __fp16;
using Real = Half;
#else
using Real = float;
#endif

// A dense tensor, aligned to 64 bytes. Inputs are read-only. Outputs start out holding garbage.
class Tensor {
 public:
  // How a tensor of shape [N, C, spatial...] lies in memory. ChannelsLast is [N, spatial..., C], and PackedP is
  // [N, ceil(C / P), spatial..., P], where the lanes past the last channel are zero in an input and ignored in an
  // output.
  enum class Layout { RowMajor, ChannelsLast, Packed4, Packed8, Packed16 };

  Tensor(std::vector<int64_t> shape, DType dtype, bool constant, void* data, Layout layout = Layout::RowMajor,
         bool may_pack = false)
      : shape_(std::move(shape)),
        dtype_(dtype),
        constant_(constant),
        data_(data),
        layout_(layout),
        may_pack_(may_pack) {
    for (int64_t extent : shape_) size_ *= extent;
  }

  const std::vector<int64_t>& shape() const { return shape_; }  // ONNX's shape, in any layout.
  int64_t size() const { return size_; }                        // The product of shape(); 1 for a scalar.
  DType dtype() const { return dtype_; }
  bool is_constant() const { return constant_; }
  Layout layout() const { return layout_; }    // RowMajor, unless the kernel asked for another.
  bool may_pack() const { return may_pack_; }  // Whether the host offers the other layouts, off the clock.

  // Null in prepare(), unless the tensor is constant.
  template <class T>
  T* data() const {
    using Element = std::remove_cv_t<T>;
    static_assert(!std::is_same_v<Element, bool>, "booleans are stored as int32_t 0 or 1: use data<int32_t>()");
    static_assert(!std::is_arithmetic_v<Element> || alignof(std::conditional_t<std::is_void_v<T>, char, T>) <= 4,
                  "tensors hold float or int32_t, also where ONNX says int64: use data<float>() or data<int32_t>()");
    if (sizeof(Real) == 2 && std::is_same_v<Element, float> && dtype_ == DType::Float16) {
      throw std::invalid_argument("at fp16 a tensor holds halves: use data<mkb::Real>(), not data<float>()");
    }
    return static_cast<T*>(data_);
  }

 private:
  std::vector<int64_t> shape_;
  int64_t size_ = 1;
  DType dtype_;
  bool constant_;
  void* data_;
  Layout layout_;
  bool may_pack_;
};

namespace detail {  // Filled in by whatever hosts the kernel. Kernels do not use it.

using Attribute =
    std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>, std::vector<std::string>>;
using Attributes = std::map<std::string, Attribute>;

template <class T>
T attribute(const Attributes& attributes, const std::string& name, T fallback) {
  static_assert(std::is_constructible_v<Attribute, std::in_place_type_t<T>>,
                "write attr<T>(name, fallback) with T = int64_t, float, std::string, or a std::vector of one");
  const auto found = attributes.find(name);
  if (found == attributes.end()) return fallback;
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  static const char* const types[] = {
      "int64_t", "float", "std::string", "std::vector<int64_t>", "std::vector<float>", "std::vector<std::string>"};
  throw std::invalid_argument("read attribute '" + name + "' with attr<" + types[found->second.index()] + ">");
}

inline int index_of(const std::vector<std::string>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  return name.empty() || found == names.end() ? -1 : static_cast<int>(found - names.begin());
}

}  // namespace detail

// One node of a task that has several.
struct GraphNode {
  std::string type;                          // ONNX's operator, such as "Conv".
  std::vector<std::string> inputs, outputs;  // The names of tensors. An omitted one has an empty name.
  detail::Attributes attributes;

  bool has_input(int i) const { return i >= 0 && i < static_cast<int>(inputs.size()) && !inputs[i].empty(); }

  // As Op::attr.
  template <class T>
  T attr(const std::string& name, T fallback) const {
    return detail::attribute(attributes, name, std::move(fallback));
  }
};

namespace detail {

struct Graph {
  std::vector<std::string> inputs, outputs;
  std::vector<GraphNode> nodes;
};

struct Threads {
  virtual int count() const = 0;
  virtual void run(int64_t tasks, void (*call)(const void* closure, int64_t index), const void* closure) = 0;

 protected:
  ~Threads() = default;
};

// Whether a kernel is asked for this tensor's layout.
inline bool has_layout(const Tensor& tensor) {
  return !tensor.is_constant() && (tensor.dtype() == DType::Float32 || tensor.dtype() == DType::Float16);
}

struct Node {
  std::vector<std::unique_ptr<Tensor>> inputs, outputs;  // Null where omitted.
  Attributes attributes;
  Graph graph;
};

}  // namespace detail

// One ONNX node, or a graph of several. Inputs and outputs keep ONNX's order, and an omitted one keeps its index.
class Op {
 public:
  Op(const detail::Node& node, detail::Threads& threads) : node_(node), threads_(threads) {}

  int input_count() const { return static_cast<int>(node_.inputs.size()); }
  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  bool has_input(int i) const { return i >= 0 && i < input_count() && node_.inputs[i]; }
  bool has_output(int i) const { return i >= 0 && i < output_count() && node_.outputs[i]; }
  const Tensor& input(int i) const { return has_input(i) ? *node_.inputs[i] : absent("input", i); }
  const Tensor& output(int i) const { return has_output(i) ? *node_.outputs[i] : absent("output", i); }

  // An attribute of the node, or `fallback` where the node leaves it out. Pass ONNX's default as the fallback.
  template <class T>
  T attr(const std::string& name, T fallback) const {
    return detail::attribute(node_.attributes, name, std::move(fallback));
  }

  // The nodes of a task that has several, in an order in which they can run. Empty for a task of one node.
  const std::vector<GraphNode>& nodes() const { return node_.graph.nodes; }

  // The node that writes the tensor of this name. Null for an input of the graph.
  const GraphNode* writer(const std::string& tensor) const {
    for (const GraphNode& node : nodes()) {
      if (detail::index_of(node.outputs, tensor) >= 0) return &node;
    }
    return nullptr;
  }

  // The i for which input(i), or output(i), is the tensor that the nodes know by this name. Otherwise -1.
  int input_index(const std::string& tensor) const { return detail::index_of(node_.graph.inputs, tensor); }
  int output_index(const std::string& tensor) const { return detail::index_of(node_.graph.outputs, tensor); }

  int threads() const { return threads_.count(); }

  // Calls fn(i) once for each i in [0, count), on threads() threads and in any order, and waits for all of them.
  // Give each index a real piece of work, such as a row. This is the only way to use more than one thread.
  template <class Fn>
  void parallel_for(int64_t count, Fn&& fn) const {
    if (count <= 1 || threads() == 1) {
      for (int64_t i = 0; i < count; ++i) fn(i);
      return;
    }
    const auto body = [&fn](int64_t i) { fn(i); };
    threads_.run(count, [](const void* closure, int64_t i) { (*static_cast<decltype(&body)>(closure))(i); }, &body);
  }

 private:
  friend class RowMajorKernel;

  [[noreturn]] static const Tensor& absent(const std::string& kind, int i) {
    throw std::out_of_range("this node has no " + kind + " " + std::to_string(i) + "; ask op.has_" + kind + "() first");
  }

  const detail::Node& node_;
  detail::Threads& threads_;
};

struct Kernel {
  virtual ~Kernel() = default;

  // Optional. Asked before prepare(), with all shapes known, for each float tensor that is not constant. The kernel
  // gets the layout that it returns. Return another than RowMajor only for a tensor whose may_pack() is true.
  virtual Tensor::Layout input_layout(const Op&, int /* i */) { return Tensor::Layout::RowMajor; }
  virtual Tensor::Layout output_layout(const Op&, int /* i */) { return Tensor::Layout::RowMajor; }

  // Runs once per shape, off the clock. All shapes are known, and only constant inputs have data.
  // Pack weights and allocate scratch memory here.
  virtual void prepare(const Op&) {}

  // Writes every element of every output. Runs many times, with new input values each time.
  virtual void run(const Op& op) = 0;

  // Optional, for a kernel in a model whose shapes vary. Returns the outputs' shapes, given an Op that has no outputs,
  // or throws if the kernel does not take these inputs. A kernel that answers is kept when the shapes change, and
  // prepare() is called on it again with the same constants, so it need not pack its weights twice.
  virtual std::vector<std::vector<int64_t>> output_shapes(const Op&) { return {}; }
};

}  // namespace mkb

#define MKB_KERNEL(...) \
  extern "C" __attribute__((visibility("default"))) mkb::Kernel* mkb_create_kernel() { return new __VA_ARGS__(); }

#endif  // MKB_KERNEL_HPP
