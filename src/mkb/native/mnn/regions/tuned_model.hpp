// A tuned model, as engines/mnn/regions/writing.py lays it out. Nothing here needs MNN.
#pragma once

#include "regions/recipe.hpp"

namespace mkb::regions {

using Shape = std::vector<int64_t>;
using Shapes = std::vector<Shape>;

inline bool is_empty(const Shape& shape) { return std::find(shape.begin(), shape.end(), 0) != shape.end(); }

// One of a kernel's inputs or outputs.
struct Port {
  enum Role : int64_t { kOmitted, kEdge, kConstant };

  Role role;
  int64_t type;   // The index of a mkb::DType.
  int64_t place;  // An edge's index among the region's reads or writes, or a constant's place in the file.
  int64_t bytes;  // A constant's size.
  Shape shape;    // As it was verified.

  static Port read(Reader& in) { return {Role{in.integer()}, in.integer(), in.integer(), in.integer(), in.integers()}; }
};

// A part of the model that is one custom node of the graph.
struct Region {
  std::string kernel;
  bool resizable;
  std::vector<std::string> reads, writes;  // The node's inputs and outputs, as `stock` names them.
  std::vector<Port> inputs, outputs;
  std::string_view operation;  // Still encoded: see protocol/operation.hpp.
  Recipe stock;                // The region in MNN's own operators.

  static Region read(Reader& in) {
    return {in.text(),           in.flag(),           in.texts(), in.texts(),
            in.list(Port::read), in.list(Port::read), in.blob(),  Recipe::read(in)};
  }
};

struct TunedModel {
  static constexpr std::string_view kMark{"mkb.tuned.1\0\0\0\0\0", 16};
  static constexpr const char* kKeyAttribute = "mkb.region";

  std::shared_ptr<const ModelBytes> file;
  std::string identity;
  Recipe graph;   // With a custom node for each region.
  bool is_whole;  // Whether the one region's stock model is the whole stock model.
  std::vector<Region> regions;

  static bool is_one(std::string_view bytes) {
    return bytes.size() >= kMark.size() + sizeof(int64_t) && bytes.substr(bytes.size() - kMark.size()) == kMark;
  }

  static TunedModel read(std::shared_ptr<const ModelBytes> file) {
    const std::string_view bytes = file->all();
    if (!is_one(bytes)) throw std::runtime_error("the file is not a tuned model, or not all of one");
    const size_t end = bytes.size() - kMark.size() - sizeof(int64_t);
    const int64_t start = Reader(bytes.substr(end)).integer();
    Reader in(file->part(start, end - start));
    return {std::move(file), in.text(), Recipe::read(in), in.flag(), in.list(Region::read)};
  }

  // Returns the text by which a region's custom node names it.
  std::string key_of(size_t region) const { return identity + "/" + std::to_string(region); }
};

}  // namespace mkb::regions
