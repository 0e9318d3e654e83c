// Where each place on an axis of Resize's output takes its value from.
#pragma once

#include "tensors.hpp"

namespace kernels {

// The taps of one axis: output i is the sum over t of weights[t * size + i] * input[places[t * size + i]].
struct ResampledAxis {
  size_t axis = 0;
  int64_t extent = 0, size = 0, taps = 0;  // `extent` is the input's, and `size` the output's.
  std::vector<int32_t> places;
  std::vector<float> weights;
  Shape outside;  // The outputs that take the extrapolation value instead.
};

class Resampling {
 public:
  KERNELS_SETUP explicit Resampling(const mkb::Op& op)
      : mode_(choice<Mode>(op, "mode", {"nearest", "linear", "cubic"})),
        coordinates_(choice<Coordinates>(op, "coordinate_transformation_mode",
                                         {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                          "asymmetric", "tf_crop_and_resize"})),
        rounding_(choice<Rounding>(op, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        antialias_(flag(op, "antialias")),
        excludes_outside_(flag(op, "exclude_outside")),
        cubic_a_(op.attr<float>("cubic_coeff_a", -0.75f)) {}

  bool copies() const { return mode_ == kNearest; }

  // Returns the axes that change.
  KERNELS_SETUP std::vector<ResampledAxis> axes(const mkb::Op& op) const {
    const Shape &from = op.input(kX).shape(), &to = op.output(0).shape();
    Shape named = op.attr<Shape>("axes", first_axes(from.size()));
    for (int64_t& axis : named) axis = resolve_axis(axis, from);
    const std::vector<float> scales = scales_of(op, named);
    const std::vector<float> roi = coordinates_ == kCrop ? constant_floats(op, kRoi) : std::vector<float>{};
    require(roi.empty() || roi.size() == 2 * named.size(), "roi needs a start and an end for each axis");
    std::vector<ResampledAxis> changed;
    for (size_t i = 0; i < named.size(); ++i) {
      const Span span{from[named[i]], to[named[i]], scales[i], roi.empty() ? 0 : roi[i],
                      roi.empty() ? 1 : roi[named.size() + i]};
      if (span.scale != 1 || span.start != 0 || span.end != 1) changed.push_back(resample(named[i], span));
    }
    return changed;
  }

 private:
  enum Input { kX, kRoi, kScales, kSizes };
  enum Mode { kNearest, kLinear, kCubic };
  enum Coordinates { kHalfPixel, kSymmetric, kPytorch, kCorners, kAsymmetric, kCrop };
  enum Rounding { kTiesDown, kTiesUp, kDown, kUp };
  enum Aspect { kStretch, kNotLarger, kNotSmaller };

  struct Span {
    int64_t extent, size;
    float scale, start, end;
  };

  static std::vector<float> constant_floats(const mkb::Op& op, int index) {
    if (!op.has_input(index) || op.input(index).size() == 0) return {};
    require(op.input(index).is_constant(), "roi and scales must be constant");
    return std::vector<float>(input(op, index), input(op, index) + op.input(index).size());
  }

  static std::vector<float> scales_of(const mkb::Op& op, const Shape& named) {
    std::vector<float> scales = constant_floats(op, kScales);
    if (scales.empty()) {
      const Aspect aspect = choice<Aspect>(op, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
      const Shape sizes = aspect == kStretch ? Shape{} : constant_integers(op, kSizes);
      for (size_t i = 0; i < named.size(); ++i) {
        const float size = aspect == kStretch ? op.output(0).shape()[named[i]] : sizes.at(i);
        scales.push_back(size / op.input(kX).shape()[named[i]]);
      }
      const auto [least, most] = std::minmax_element(scales.begin(), scales.end());
      if (aspect != kStretch) scales.assign(named.size(), float{aspect == kNotLarger ? *least : *most});
    }
    require(scales.size() == named.size(), "scales needs one value for each axis");
    return scales;
  }

  // In floats, so that a tie between two neighbours falls as it does in the engines.
  float coordinate(float i, const Span& s) const {
    const float last = s.extent - 1, centred = (i + 0.5f) / s.scale - 0.5f;
    switch (coordinates_) {
      case kSymmetric:
        return s.extent / 2.f * (1 - s.size / (s.scale * s.extent)) + centred;
      case kPytorch:
        return s.size > 1 ? centred : 0;
      case kCorners:
        return s.size > 1 ? i * last / (s.size - 1) : 0;
      case kAsymmetric:
        return i / s.scale;
      case kCrop:
        return s.size > 1 ? s.start * last + i * (s.end - s.start) * last / (s.size - 1) : (s.start + s.end) / 2 * last;
      default:
        return centred;
    }
  }

  float nearest(float at) const {
    if (rounding_ == kTiesDown) return std::ceil(at - 0.5f);
    return rounding_ == kUp ? std::ceil(at) : std::floor(rounding_ == kTiesUp ? at + 0.5f : at);
  }

  float weight(float distance) const {
    const float d = std::fabs(distance), a = cubic_a_;
    if (mode_ == kLinear) return std::max(1 - d, 0.f);
    return d < 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
  }

  ResampledAxis resample(size_t axis, const Span& s) const {
    require(s.extent > 0 && s.scale > 0, "an axis that is resized must not be empty");
    const float squeeze = antialias_ ? std::min(s.scale, 1.f) : 1;  // Against aliasing, a filter widens as it shrinks.
    const int64_t reach = std::ceil((mode_ == kCubic ? 2 : 1) / squeeze), taps = copies() ? 1 : 2 * reach;
    ResampledAxis r{
        axis, s.extent, s.size, taps, std::vector<int32_t>(taps * s.size), std::vector<float>(taps * s.size), {}};
    for (int64_t i = 0; i < s.size; ++i) {
      const float at = coordinate(i, s);
      if (coordinates_ == kCrop && (at < 0 || at > s.extent - 1)) {
        r.outside.push_back(i);
        continue;
      }
      const int64_t first = copies() ? nearest(at) : std::floor(at) - reach + 1;
      float total = 0;
      for (int64_t t = 0; t < taps; ++t) {
        const int64_t place = r.places[t * s.size + i] = std::clamp<int64_t>(first + t, 0, s.extent - 1);
        const bool counts = place == first + t || !excludes_outside_;
        total += r.weights[t * s.size + i] = copies() ? 1 : counts ? weight((first + t - at) * squeeze) : 0;
      }
      for (int64_t t = 0; t < taps; ++t) r.weights[t * s.size + i] /= total;
    }
    return r;
  }

  Mode mode_;
  Coordinates coordinates_;
  Rounding rounding_;
  bool antialias_, excludes_outside_;
  float cubic_a_;
};

}  // namespace kernels
