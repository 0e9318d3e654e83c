// All that a worker is told: the node, and its own limits. It holds no seed and no expected value.
#pragma once

#include <algorithm>
#include <mkb/packing.hpp>
#include <string>
#include <utility>
#include <vector>

#include "protocol/wire.hpp"

namespace mkb {

enum class Role : int64_t { Omitted, Input, Constant, Output };

// The shape in which an engine may have a tensor packed. All 0 for a tensor that it only ever has row-major.
struct EnginePlanes : Planes {
  bool allows(int pack) const { return channels > 0 && (pack == 4 || pack == 8 || pack == Packing::kWidest); }
  bool fits(const std::vector<int>& shape) const {
    if (channels == 0 || shape.size() < 2) return false;
    const Planes other = of({shape.begin(), shape.end()});
    return other.batch == batch && other.channels == channels && other.area == area;
  }
  int64_t size(int pack) const { return Packing::groups_first(*this, pack).size(); }

  static EnginePlanes read(Reader& in) { return {{in.integer(), in.integer(), in.integer()}}; }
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
  EnginePlanes packing;
  bool may_pack;  // Whether a portable kernel may ask for a layout.

  int64_t size() const {
    int64_t elements = 1;
    for (int64_t extent : shape) elements *= extent;
    return elements;
  }
  int64_t bytes() const { return (size() * element.bytes + element.per_byte - 1) / element.per_byte; }
  int64_t bytes_in_any_layout() const {
    const int64_t for_kernel = may_pack ? Packing::groups_first(Planes::of(shape), Packing::kWidest).size() : 0;
    return std::max(bytes(), std::max(for_kernel, packing.size(Packing::kWidest)) * element.bytes);
  }

  static TensorSpec read(Reader& in) {
    return {Role{in.integer()}, in.text(), Element::read(in), in.integers(), EnginePlanes::read(in), in.flag()};
  }
};

// How an engine is run: on the arena's own memory, or as an app would, which copies tensors in and out.
enum class Api : int64_t { InPlace, Session, Module };

struct WorkerConfig {
  int64_t threads;
  Api api;
  bool low_precision;
  bool flush_to_zero;
  bool profiled;
  bool sampled;       // Whether a kernel's worker answers Step::Profile, by sampling where the kernel is.
  bool may_be_timed;  // False at the other shapes, which are only checked.
  int64_t memory_limit;
  int64_t output_limit;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::string attributes;  // Still encoded: only the kernel's runner has a use for them.

  static WorkerConfig read(std::string_view bytes) {
    Reader in(bytes);
    return {in.integer(),
            Api{in.integer()},
            in.flag(),
            in.flag(),
            in.flag(),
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
