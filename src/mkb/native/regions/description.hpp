// A region as its kernel sees it. engines/regions/describing.py encodes it.
#pragma once

#include <algorithm>

#include "protocol/wire.hpp"

namespace mkb::regions {

using Shape = std::vector<int64_t>;
using Shapes = std::vector<Shape>;

inline bool is_empty(const Shape& shape) { return std::find(shape.begin(), shape.end(), 0) != shape.end(); }

// One of a kernel's inputs or outputs.
struct Port {
  enum Role : int64_t { kOmitted, kEdge, kConstant };

  Role role;
  int64_t type;   // The index of a mkb::DType.
  int64_t place;  // An edge's index among the region's reads or writes, or a constant's place among the Constants.
  int64_t bytes;  // A constant's size.
  Shape shape;    // As it was verified.

  static Port read(Reader& in) { return {Role{in.integer()}, in.integer(), in.integer(), in.integer(), in.integers()}; }
};

struct Description {
  std::string kernel;
  bool resizable;
  std::vector<std::string> reads, writes;  // The region's inputs and outputs, as the ONNX model names them.
  std::vector<Port> inputs, outputs;
  std::string_view operation;  // Still encoded: see protocol/operation.hpp.

  static Description read(Reader& in) {
    return {in.text(), in.flag(), in.texts(), in.texts(), in.list(Port::read), in.list(Port::read), in.blob()};
  }
};

// Where an engine keeps the constants of a region.
struct Constants {
  virtual std::string_view part(uint64_t place, uint64_t count) const = 0;
  // Says that a part is not needed for now.
  virtual void page_out(std::string_view) const {}

 protected:
  ~Constants() = default;
};

}  // namespace mkb::regions
