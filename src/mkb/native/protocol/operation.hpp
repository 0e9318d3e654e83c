// What a kernel is to compute: a node's attributes, and then a graph's nodes. targets/plan.py encodes them.
#pragma once

#include <mkb/kernel.hpp>

#include "protocol/wire.hpp"

namespace mkb {

inline detail::Attribute read_attribute(Reader& in) {
  switch (in.integer()) {  // The index in the variant.
    case 0:
      return in.integer();
    case 1:
      return in.real();
    case 2:
      return in.text();
    case 3:
      return in.integers();
    case 4:
      return in.reals();
    default:
      return in.texts();
  }
}

inline detail::Attributes read_attributes(Reader& in) {
  detail::Attributes attributes;
  for (int64_t left = in.integer(); left > 0; --left) {
    const std::string name = in.text();
    attributes.emplace(name, read_attribute(in));
  }
  return attributes;
}

inline detail::Graph read_graph(Reader& in) {
  detail::Graph graph{in.texts(), in.texts(), {}};
  for (int64_t left = in.integer(); left > 0; --left) {
    graph.nodes.push_back({in.text(), in.texts(), in.texts(), read_attributes(in)});
  }
  return graph;
}

}  // namespace mkb
