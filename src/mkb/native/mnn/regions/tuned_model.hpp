// A tuned model, as engines/mnn/regions/writing.py lays it out. Nothing here needs MNN.
#pragma once

#include "regions/recipe.hpp"

namespace mkb::regions {

// A part of the model that is one custom node of the graph.
struct Region : Description {
  Recipe stock;  // The region in MNN's own operators.

  static Region read(Reader& in) { return {Description::read(in), Recipe::read(in)}; }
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
