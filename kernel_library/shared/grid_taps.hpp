// Which places along one axis a GridSample coordinate reads, and with what weights, for a vector of coordinates.
#pragma once

#include "arithmetic.hpp"
#include "tensors.hpp"

namespace kernels {

struct Tap {
  Ints place;  // Negative for one that reads zero.
  Floats weight;
};

class GridTaps {
 public:
  static constexpr int kMost = 4;

  GridTaps() = default;

  KERNELS_SETUP explicit GridTaps(const mkb::Op& op)
      : mode_(choice<Mode>(op, "mode", {"linear", "nearest", "cubic"})),
        padding_(choice<Padding>(op, "padding_mode", {"zeros", "border", "reflection"})),
        aligned_(flag(op, "align_corners")) {}

  int count() const { return mode_ == Mode::kNearest ? 1 : mode_ == Mode::kLinear ? 2 : 4; }

  // `coordinates` run from -1 to 1 across an axis of `extent` places.
  template <bool Linear>  // Whether the mode is known to be linear.
  KERNELS_INLINE void find(Floats coordinates, int32_t extent, Tap* taps) const {
    const Mode mode = Linear ? Mode::kLinear : mode_;
    const float size = extent;
    const Floats at = aligned_ ? (coordinates + 1.f) * 0.5f * (size - 1) : ((coordinates + 1.f) * size - 1.f) * 0.5f;
    const Floats whole = mode == Mode::kNearest ? round(at) : floor(at), fraction = at - whole;
    for (int i = 0; i < (Linear ? 2 : count()); ++i) {
      const float shift = i - (mode == Mode::kCubic);
      taps[i] = {place_of(whole + shift, extent), weight_at(mode, abs(fraction - shift))};
    }
  }

 private:
  enum class Mode { kLinear, kNearest, kCubic };
  enum class Padding { kZeros, kBorder, kReflection };

  static Floats weight_at(Mode mode, Floats distance) {
    if (mode != Mode::kCubic) return mode == Mode::kLinear ? 1.f - distance : splat(1.f);
    constexpr float kA = -0.75f;  // Keys's cubic, with the parameter that ONNX sets.
    const Floats near = ((kA + 2) * distance - (kA + 3)) * distance * distance + 1.f;
    return distance <= 1.f ? near : kA * (((distance - 5.f) * distance + 8.f) * distance - 4.f);
  }

  KERNELS_INLINE Ints place_of(Floats place, int32_t extent) const {
    const float last = extent - 1;
    if (padding_ == Padding::kReflection) {
      // The mirrors stand on the outer places when corners are aligned, and half a place beyond them otherwise.
      const float period = aligned_ ? std::max(2 * last, 1.f) : 2 * last + 2;
      place -= period * floor(place / period);
      place = place <= last ? place : (aligned_ ? period : period - 1) - place;
    }
    // A NaN can convert to anything, so the integer is bounded too.
    const Ints inside = min(max(to_ints(clamp(place, 0, last)), Ints{}), splat(extent - 1));
    return padding_ == Padding::kZeros ? inside | ~((place >= 0) & (place <= last)) : inside;
  }

  Mode mode_ = Mode::kLinear;
  Padding padding_ = Padding::kZeros;
  bool aligned_ = false;
};

}  // namespace kernels
