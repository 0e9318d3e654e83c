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

struct TensorSpec {
  Role role;
  std::string name;
  int64_t dtype;  // The index of a mkb::DType.
  std::vector<int64_t> shape;
  Packing packing;

  int64_t size() const {
    int64_t elements = 1;
    for (int64_t extent : shape) elements *= extent;
    return elements;
  }
  int64_t bytes() const { return size() * 4; }
  int64_t bytes_in_any_layout() const { return std::max(size(), packing.size(Packing::kWidest)) * 4; }

  static TensorSpec read(Reader& in) {
    return {Role{in.integer()}, in.text(), in.integer(), in.integers(), Packing::read(in)};
  }
};

struct Brief {
  int64_t threads;
  int64_t memory_limit;
  int64_t output_limit;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::string attributes;  // Still encoded: only the kernel's runner has a use for them.

  static Brief read(std::string_view bytes) {
    Reader in(bytes);
    return {in.integer(), in.integer(), in.integer(), in.list(TensorSpec::read), in.list(TensorSpec::read), in.text()};
  }
};

}  // namespace mkb
