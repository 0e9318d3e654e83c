// Walks a tensor whose channels lie together. Hosts convert with it, and kernels do not need it.
#ifndef MKB_PACKING_HPP
#define MKB_PACKING_HPP

#include <algorithm>
#include <cstdint>
#include <vector>

namespace mkb {

// A tensor's shape as [batch, channels, area].
struct Planes {
  int64_t batch = 0, channels = 0, area = 0;

  static Planes of(const std::vector<int64_t>& shape) {
    Planes planes{shape.at(0), shape.at(1), 1};
    for (size_t axis = 2; axis < shape.size(); ++axis) planes.area *= shape[axis];
    return planes;
  }
};

// Where the elements lie: channel c of an item, at a place in its area, is at
// item * item_step + c / lanes * group_step + place * place_step + c % lanes.
class Packing {
 public:
  static constexpr int kWidest = 16;

  // [groups][batch][area][lanes], which is MNN's NC4HW4.
  static Packing groups_first(Planes p, int lanes) {
    return {p, lanes, p.area * lanes, p.batch * p.area * lanes, lanes, true};
  }

  // The mkb::Tensor::Layout of this number, which must not be RowMajor.
  static Packing of_layout(Planes p, int layout) {
    if (layout == 1) return {p, kWidest, p.area * p.channels, kWidest, p.channels, false};
    const int lanes = 1 << layout;
    return {p, lanes, (p.channels + lanes - 1) / lanes * p.area * lanes, p.area * lanes, lanes, true};
  }

  // Returns the number of elements, with the lanes past the last channel.
  int64_t size() const {
    return planes_.batch * planes_.area *
           (padded_ ? (planes_.channels + lanes_ - 1) / lanes_ * lanes_ : planes_.channels);
  }

  // `flip` has the bits that differ in each packed element. The lanes past the last channel become zero.
  template <class Bits>
  void pack(const Bits* __restrict row_major, Bits* __restrict packed, Bits flip = 0) const {
    visit([=](int64_t at, int64_t plain) { packed[at] = row_major[plain] ^ flip; },
          [=](int64_t at) { packed[at] = 0; });
  }

  template <class Bits>
  void unpack(const Bits* __restrict packed, Bits* __restrict row_major, Bits flip = 0) const {
    visit([=](int64_t at, int64_t plain) { row_major[plain] = packed[at] ^ flip; }, [](int64_t) {});
  }

 private:
  Packing(Planes planes, int lanes, int64_t item_step, int64_t group_step, int64_t place_step, bool padded)
      : planes_(planes),
        lanes_(lanes),
        item_step_(item_step),
        group_step_(group_step),
        place_step_(place_step),
        padded_(padded) {}

  // Calls move(packed index, row-major index) for each element, and pad(packed index) for each lane that has none.
  template <class Move, class Pad>
  void visit(Move move, Pad pad) const {
    if (!padded_) return visit<kWidest, false>(move, pad);
    if (lanes_ == 4) return visit<4, true>(move, pad);
    if (lanes_ == 8) return visit<8, true>(move, pad);
    visit<kWidest, true>(move, pad);
  }

  template <int kLanes, bool kPadded, class Move, class Pad>
  void visit(Move move, Pad pad) const {
    const int64_t area = planes_.area, step = kPadded ? kLanes : place_step_;
    for (int64_t first = 0; first < planes_.channels; first += kLanes) {
      const int64_t lanes = std::min<int64_t>(kLanes, planes_.channels - first);
      for (int64_t item = 0; item < planes_.batch; ++item) {
        const int64_t start = item * item_step_ + first / kLanes * group_step_;
        const int64_t plane = (item * planes_.channels + first) * area;
        for (int64_t at = 0; lanes == kLanes && at < area; ++at) {  // With a fixed count of lanes, it is vectorised.
          for (int lane = 0; lane < kLanes; ++lane) move(start + at * step + lane, plane + lane * area + at);
        }
        for (int64_t at = 0; lanes < kLanes && at < area; ++at) {
          for (int lane = 0; lane < lanes; ++lane) move(start + at * step + lane, plane + lane * area + at);
          for (int64_t lane = lanes; kPadded && lane < kLanes; ++lane) pad(start + at * step + lane);
        }
      }
    }
  }

  Planes planes_;
  int lanes_;
  int64_t item_step_, group_step_, place_step_;
  bool padded_;
};

}  // namespace mkb

#endif  // MKB_PACKING_HPP
