// All that a worker is told: the node, and its own limits. It holds no seed and no expected value.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "protocol/wire.hpp"

namespace mkb {

enum class Role : int64_t { Omitted, Input, Constant, Output };

// How a tensor may lie with `pack` channels together: as [ceil(channels / pack)][batch][area][pack].
struct Packing {
  static constexpr int kWidest = 16;

  int64_t batch, channels, area;  // All 0 for a tensor that is only ever row-major.

  bool allows(int pack) const { return channels > 0 && (pack == 4 || pack == 8 || pack == kWidest); }
  bool fits(const std::vector<int>& shape) const {
    int64_t rest = 1;
    for (size_t axis = 2; axis < shape.size(); ++axis) rest *= shape[axis];
    return channels > 0 && shape.size() > 1 && shape[0] == batch && shape[1] == channels && rest == area;
  }
  int64_t size(int pack) const { return (channels + pack - 1) / pack * batch * area * pack; }

  static Packing read(Reader& in) { return {in.integer(), in.integer(), in.integer()}; }
};

// A row of the table in tasks/elements.py.
struct Element {
  int64_t kernel_type;  // The index of a mkb::DType.
  int64_t onnx_type;
  int64_t bytes;
  bool is_float;
  int64_t unwritten;  // What fills each four bytes of an output before a call.
  int64_t per_byte;   // 2 for int4, and otherwise 1.

  bool is_half() const { return is_float && bytes == 2; }
  // An engine at low precision still calls its floats 32 bits wide.
  int64_t declared_bits() const { return is_half() ? 32 : 8 * bytes; }

  static Element read(Reader& in) {
    return {in.integer(), in.integer(), in.integer(), in.flag(), in.integer(), in.integer()};
  }
};

struct TensorSpec {
  Role role;
  std::string name;
  Element element;
  std::vector<int64_t> shape;
  Packing packing;

  int64_t size() const {
    int64_t elements = 1;
    for (int64_t extent : shape) elements *= extent;
    return elements;
  }
  int64_t bytes() const { return (size() * element.bytes + element.per_byte - 1) / element.per_byte; }
  int64_t bytes_in_any_layout() const { return std::max(bytes(), packing.size(Packing::kWidest) * element.bytes); }

  static TensorSpec read(Reader& in) {
    return {Role{in.integer()}, in.text(), Element::read(in), in.integers(), Packing::read(in)};
  }
};

struct WorkerConfig {
  int64_t threads;
  bool as_an_app;  // Whether an engine copies tensors in and out, so that they may be in any layout.
  bool low_precision;
  int64_t memory_limit;
  int64_t output_limit;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::string attributes;  // Still encoded: only the kernel's runner has a use for them.

  static WorkerConfig read(std::string_view bytes) {
    Reader in(bytes);
    return {in.integer(),
            in.flag(),
            in.flag(),
            in.integer(),
            in.integer(),
            in.list(TensorSpec::read),
            in.list(TensorSpec::read),
            in.text()};
  }
};

}  // namespace mkb
