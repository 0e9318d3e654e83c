// Converts between row-major tensors and packed ones. The supervisor does it, so that no kernel runs off the clock.
#pragma once

#include "protocol/worker_config.hpp"

namespace mkb {

// How a worker has one tensor.
struct Layout {
  int pack = 0;      // How many channels are together. 0 stands for row-major.
  uint8_t flip = 0;  // The bits that differ in each packed element. MNN on x86 has int8 as unsigned, offset by 128.
};

struct Layouts {
  std::vector<Layout> inputs, outputs;
};

namespace packing {

// Calls move(packed index, row-major index) for each element, in the packed order, and pad(packed index) for the
// lanes past the last channel.
template <int kPack, class Move, class Pad>
void visit(const Packing& shape, Move move, Pad pad) {
  const int64_t area = shape.area;
  for (int64_t first = 0, start = 0; first < shape.channels; first += kPack) {
    const int64_t lanes = std::min<int64_t>(kPack, shape.channels - first);
    for (int64_t item = 0; item < shape.batch; ++item, start += area * kPack) {
      const int64_t plane = (item * shape.channels + first) * area;
      for (int64_t at = 0; lanes == kPack && at < area; ++at) {  // With a fixed count of lanes, it is vectorised.
        for (int lane = 0; lane < kPack; ++lane) move(start + at * kPack + lane, plane + lane * area + at);
      }
      for (int64_t at = 0; lanes < kPack && at < area; ++at) {
        for (int lane = 0; lane < lanes; ++lane) move(start + at * kPack + lane, plane + lane * area + at);
        for (int lane = lanes; lane < kPack; ++lane) pad(start + at * kPack + lane);
      }
    }
  }
}

template <class Move, class Pad>
void visit(const Packing& shape, int pack, Move move, Pad pad) {
  if (pack == 4) return visit<4>(shape, move, pad);
  if (pack == 8) return visit<8>(shape, move, pad);
  visit<Packing::kWidest>(shape, move, pad);
}

// Calls act(from, to) with pointers to unsigned integers of the elements' size.
template <class Act>
void as_elements(const TensorSpec& spec, const char* from, char* to, Act act) {
  if (spec.element.bytes == 4) return act(reinterpret_cast<const uint32_t*>(from), reinterpret_cast<uint32_t*>(to));
  if (spec.element.bytes == 2) return act(reinterpret_cast<const uint16_t*>(from), reinterpret_cast<uint16_t*>(to));
  act(reinterpret_cast<const uint8_t*>(from), reinterpret_cast<uint8_t*>(to));
}

}  // namespace packing

inline void pack_channels(const TensorSpec& spec, Layout layout, const char* row_major, char* packed) {
  packing::as_elements(spec, row_major, packed, [&](const auto* __restrict from, auto* __restrict to) {
    const auto move = [=](int64_t at, int64_t plain) { to[at] = from[plain] ^ layout.flip; };
    packing::visit(spec.packing, layout.pack, move, [=](int64_t at) { to[at] = 0; });
  });
}

inline void unpack_channels(const TensorSpec& spec, Layout layout, const char* packed, char* row_major) {
  packing::as_elements(spec, packed, row_major, [&](const auto* __restrict from, auto* __restrict to) {
    const auto move = [=](int64_t at, int64_t plain) { to[plain] = from[at] ^ layout.flip; };
    packing::visit(spec.packing, layout.pack, move, [](int64_t) {});
  });
}

}  // namespace mkb
