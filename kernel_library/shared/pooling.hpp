// Pooling in two passes. The first folds the rows under a window into one padded row, and the second folds along it.
// A window of h x w then costs h + w steps, and every load is of neighbouring elements whatever the stride.
#pragma once

#include "interleave.hpp"
#include "offsets.hpp"
#include "parallel.hpp"
#include "tensors.hpp"
#include "window.hpp"

namespace kernels {

// Lanes 0, Stride, 2 * Stride ... of Stride vectors.
template <int Stride>
KERNELS_INLINE inline Floats every_nth(const Floats (&v)[Stride]) {
  if constexpr (Stride == 1) {
    return v[0];
  } else if constexpr (Stride == 2) {
#ifdef KERNELS_AVX2
    return shuffle<0, 2, 4, 6, 8, 10, 12, 14>(v[0], v[1]);
#else
    return shuffle<0, 2, 4, 6>(v[0], v[1]);
#endif
  } else {
#ifdef KERNELS_AVX2
    const Floats mixed = every_third(v[0], v[1], v[2]);
    return shuffle<0, 3, 6, 1, 4, 7, 2, 5>(mixed);
#else
    return shuffle<0, 1, 2, 5>(shuffle<0, 3, 6, 6>(v[0], v[1]), v[2]);
#endif
  }
}

// Fold has kNeutral, combine(a, b), and finish(total, position in the plane).
template <class Fold>
class Pooling {
 public:
  KERNELS_SETUP Pooling(const mkb::Op& op, const Window& window)
      : axis_(window.back()),
        planes_(volume(op.input(0).shape(), 0, 2)),
        image_(volume(window, &WindowAxis::image)),
        rows_(volume(window, &WindowAxis::positions) / axis_.positions),
        height_(volume(window, &WindowAxis::taps) / axis_.taps),
        sources_(rows_ * height_) {
    require(image_ <= INT32_MAX, "a plane is too large for 32-bit offsets");
    for (int64_t i = 0; i < rows_ * height_; ++i) {
      const int64_t row = locate(window, window.size() - 1, i / height_, i % height_);
      sources_[i] = row == kPadding ? kPadding : row * axis_.image;
    }
    // The left padding is rounded up, so that the first pass stores aligned vectors.
    margin_ = round_up(axis_.pad, kLanes);
    pitch_ = round_up(margin_ + std::max(axis_.image, axis_.reach() - axis_.pad), kLanes);
    band_ = even_part(rows_, kBandSize / pitch_);
    folded_ = Scratch(op.threads(), band_ * pitch_ + kLanes * axis_.stride, Fold::kNeutral);
    padding_ = Scratch(1, axis_.image, Fold::kNeutral);
    static constexpr Down kDown[] = {&Pooling::down<0>, &Pooling::down<1>, &Pooling::down<2>,
                                     &Pooling::down<3>, &Pooling::down<4>, &Pooling::down<5>};
    down_ = kDown[height_ <= 5 ? height_ : 0];
    across_ = axis_.stride == 1   ? choose_across<1>()
              : axis_.stride == 2 ? choose_across<2>()
              : axis_.stride == 3 ? choose_across<3>()
                                  : &Pooling::across<0, 0>;
  }

  // For each row of the result, where each row of its window starts in the plane, or kPadding.
  const Offsets& sources() const { return sources_; }

  void run(const mkb::Op& op, Fold fold) const {
    const int64_t bands = divide_up(rows_, band_), cost = band_ * axis_.image * (height_ + 1) / 2;
    parallel_ranges(op, planes_ * bands, cost, [&](int64_t begin, int64_t end, int worker) {
      for (int64_t plane = begin / bands, row = begin % bands * band_; begin < end; ++begin) {
        const int64_t rows = std::min(band_, rows_ - row);
        (this->*down_)(input(op, 0) + plane * image_, &sources_[row * height_], rows, folded_[worker] + margin_);
        (this->*across_)(folded_[worker] + margin_ - axis_.pad, row * axis_.positions, rows, fold,
                         output(op, 0) + plane * rows_ * axis_.positions);
        if ((row += rows) == rows_) row = 0, ++plane;
      }
    });
  }

 private:
  using Down = void (Pooling::*)(const float*, const int32_t*, int64_t, float*) const;
  using Across = void (Pooling::*)(const float*, int64_t, int64_t, Fold, float*) const;

  static constexpr int64_t kBandSize = 2048;  // Folded rows stay in the first-level cache.

  template <int Stride>
  Across choose_across() const {
    constexpr int kUsual = Stride == 1 ? 5 : 2;  // Beside 3.
    if (axis_.taps == 3) return &Pooling::across<Stride, 3>;
    return axis_.taps == kUsual ? &Pooling::across<Stride, kUsual> : &Pooling::across<Stride, 0>;
  }

  // The usual sizes are constants, so that their loops unroll. 0 stands for any other.
  template <int Height>
  void down(const float* plane, const int32_t* sources, int64_t rows, float* to) const {
    const int64_t height = Height ? Height : height_, width = axis_.image, pitch = pitch_;
    const float* padding = padding_[0];
    for (; rows > 0; --rows, sources += height, to += pitch) {
      const auto row = [=](int64_t t) { return sources[t] == kPadding ? padding : plane + sources[t]; };
      const float* known[Height + 1];
      for (int t = 0; t < Height; ++t) known[t] = row(t);
      const auto fold_at = [&](int64_t x, auto lanes) KERNELS_INLINE {
        Floats total = load((Height ? known[0] : row(0)) + x, lanes);
        for (int64_t t = 1; t < height; ++t)
          total = Fold::combine(total, load((Height ? known[t] : row(t)) + x, lanes));
        store(to + x, pad_lanes(total, lanes, splat(Fold::kNeutral)));
      };
      if (width < kLanes) {
        fold_at(0, static_cast<int>(width));
        continue;
      }
      for (int64_t x = 0; x < width - kLanes; x += kLanes) fold_at(x, AllLanes{});
      fold_at(width - kLanes, AllLanes{});
    }
  }

  // Folds a window at every element, and only then drops those that the stride skips: one shuffle serves all the taps.
  template <int Stride, int Taps>
  void across(const float* folded, int64_t position, int64_t rows, Fold fold, float* y) const {
    const int64_t taps = Taps ? Taps : axis_.taps, dilation = axis_.dilation, width = axis_.positions, pitch = pitch_;
    const int64_t stride = Stride ? Stride : axis_.stride, end = position + rows * width;
    const Ints spread = lane_numbers() * static_cast<int32_t>(stride);
    const auto fold_at = [&](const float* from, int64_t at) KERNELS_INLINE {
      Floats totals[std::max(Stride, 1)];
      const auto read = [&](int64_t i) KERNELS_INLINE { return Stride ? load(from + i) : gather(from + i, spread); };
      for (int v = 0; v < std::max(Stride, 1); ++v) {
        totals[v] = read(v * kLanes);
        for (int64_t t = 1; t < taps; ++t) totals[v] = Fold::combine(totals[v], read(v * kLanes + t * dilation));
      }
      return fold.finish(every_nth(totals), at);
    };
    // A row's last vector runs into the next row, which is written later. Only the band's end needs care.
    for (; position < end; position += width, folded += pitch) {
      const int64_t safe = std::min(width, end - position - kLanes + 1);
      int64_t x = 0;
      for (; x < safe; x += kLanes) store(y + position + x, fold_at(folded + x * stride, position + x));
      if (x < width) store(y + position + x, fold_at(folded + x * stride, position + x), static_cast<int>(width - x));
    }
  }

  WindowAxis axis_;  // The last.
  int64_t planes_, image_;
  int64_t rows_, height_;  // Of a plane of the result, and of a window, over all the other axes.
  Offsets sources_;
  int64_t margin_, pitch_, band_;
  Scratch folded_, padding_;
  Down down_;
  Across across_;
};

KERNELS_SETUP inline Window read_pooling_window(const mkb::Op& op) {
  return read_window(op, spatial(op.input(0).shape()), spatial(op.output(0).shape()),
                     op.attr<Shape>("kernel_shape", {}));
}

}  // namespace kernels
