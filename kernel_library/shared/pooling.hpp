// Pooling in two passes. The first folds the rows under a window into one padded row, and the second folds along it.
// A window of h x w then costs h + w steps, and every load is of neighbouring elements whatever the stride.
// On NEON, windows that tile a row need only one pass.
#pragma once

#include "offsets.hpp"
#include "parallel.hpp"
#include "pooling_lanes.hpp"
#include "tensors.hpp"
#include "window.hpp"

namespace kernels {

// Fold has the types Lane and Combine, take(vector of elements), and finish(total, position in the plane).
template <class Fold>
class Pooling {
  using Lane = typename Fold::Lane;
  using V = Vector<Lane>;
  using Combine = typename Fold::Combine;
  static constexpr int kStep = kLanesOf<Lane>;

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
    margin_ = round_up(axis_.pad, kStep);
    pitch_ = round_up(margin_ + std::max(axis_.image, axis_.reach() - axis_.pad), kStep);
    band_ = even_part(rows_, kBandSize / pitch_);
    folded_ = ScratchOf<Lane>(op.threads(), band_ * pitch_ + kStep * axis_.stride, Combine::kIdentity);
    padding_ = RealScratch(1, axis_.image, Combine::kIdentity);
    static constexpr Down kDown[] = {&Pooling::down<0>, &Pooling::down<1>, &Pooling::down<2>,
                                     &Pooling::down<3>, &Pooling::down<4>, &Pooling::down<5>};
    down_ = kDown[height_ <= 5 ? height_ : 0];
    across_ = axis_.stride == 1   ? choose_across<1>()
              : axis_.stride == 2 ? choose_across<2>()
              : axis_.stride == 3 ? choose_across<3>()
                                  : &Pooling::across<0, 0>;
    if constexpr (kNeon && std::is_same_v<Lane, Real>) tiled_ = choose_tiled();
  }

  // For each row of the result, where each row of its window starts in the plane, or kPadding.
  const Offsets& sources() const { return sources_; }

  void run(const mkb::Op& op, Fold fold) const {
    const int64_t bands = divide_up(rows_, band_), cost = band_ * axis_.image * (height_ + 1) / 2;
    parallel_ranges(op, planes_ * bands, cost, [&](int64_t begin, int64_t end, int worker) {
      const Real* x = input(op, 0);
      Real* y = output(op, 0);
      for (int64_t plane = begin / bands, row = begin % bands * band_; begin < end; ++begin) {
        const int64_t rows = std::min(band_, rows_ - row);
        const Real* from = x + plane * image_;
        Real* to = y + plane * rows_ * axis_.positions;
        if (kNeon && tiled_) {
          (this->*tiled_)(from, &sources_[row * height_], row * axis_.positions, rows, fold, to);
        } else {
          (this->*down_)(from, &sources_[row * height_], rows, fold, folded_[worker] + margin_);
          (this->*across_)(folded_[worker] + margin_ - axis_.pad, row * axis_.positions, rows, fold, to);
        }
        if ((row += rows) == rows_) row = 0, ++plane;
      }
    });
  }

 private:
  using Down = void (Pooling::*)(const Real*, const int32_t*, int64_t, Fold, Lane*) const;
  using Across = void (Pooling::*)(const Lane*, int64_t, int64_t, Fold, Real*) const;
  using Tiled = void (Pooling::*)(const Real*, const int32_t*, int64_t, int64_t, Fold, Real*) const;

  static constexpr int64_t kBandSize = 2048;  // Folded rows stay in the first-level cache.

  template <int Stride>
  Across choose_across() const {
    constexpr int kUsual = Stride == 1 ? 5 : 2;  // Beside 3.
    if (kNeon && Stride == 2 && axis_.dilation != 1) return &Pooling::across<Stride, 0>;
    if (axis_.taps == 3) return &Pooling::across<Stride, 3>;
    return axis_.taps == kUsual ? &Pooling::across<Stride, kUsual> : &Pooling::across<Stride, 0>;
  }

  Tiled choose_tiled() const {
    const bool tiles = axis_.taps == axis_.stride && axis_.dilation == 1 && axis_.pad == 0;
    if (!tiles || axis_.reach() > axis_.image || axis_.positions < kStep) return nullptr;
    if (axis_.taps == 3) return height_ == 1 ? &Pooling::tiled<3, 1> : height_ == 3 ? &Pooling::tiled<3, 3> : nullptr;
    if (axis_.taps != 2) return nullptr;
    return height_ == 1   ? &Pooling::tiled<2, 1>
           : height_ == 2 ? &Pooling::tiled<2, 2>
           : height_ == 4 ? &Pooling::tiled<2, 4>
                          : nullptr;
  }

  template <int Taps, int Height>
  void tiled(const Real* plane, const int32_t* sources, int64_t position, int64_t rows, Fold fold, Real* y) const {
    const int64_t width = axis_.positions;
    const Real* padding = padding_[0];
    for (; rows > 0; --rows, sources += Height, position += width) {
      const Real* from[Height];
      for (int t = 0; t < Height; ++t) from[t] = sources[t] == kPadding ? padding : plane + sources[t];
      const auto fold_at = [&](int64_t x) KERNELS_INLINE {
        Planes<Taps, Real> totals;
        unroll<Height>([&](int t) KERNELS_INLINE {
          const Real* first = from[t] + x * Taps;
          Planes<Taps, Real> read;
          if constexpr (Taps == 2) {
            read = {load(first), load(first + kStep)};
          } else {
            read = load_pixels<3>(first);
          }
          for (int v = 0; v < Taps; ++v) totals[v] = t ? Combine{}(totals[v], fold.take(read[v])) : fold.take(read[v]);
        });
        const V total = Taps == 2 ? combine_pairs(Combine{}, totals[0], totals[1])
                                  : Combine{}(Combine{}(totals[0], totals[1]), totals[Taps - 1]);
        store(y + position + x, fold.finish(total, position + x));
      };
      for (int64_t x = 0; x < width - kStep; x += kStep) fold_at(x);
      fold_at(width - kStep);
    }
  }

  // The usual sizes are constants, so that their loops unroll. 0 stands for any other.
  template <int Height>
  void down(const Real* plane, const int32_t* sources, int64_t rows, Fold fold, Lane* to) const {
    const int64_t height = Height ? Height : height_, width = axis_.image, pitch = pitch_;
    const Real* padding = padding_[0];
    for (; rows > 0; --rows, sources += height, to += pitch) {
      const auto row = [=](int64_t t) { return sources[t] == kPadding ? padding : plane + sources[t]; };
      const Real* known[Height + 1];
      for (int t = 0; t < Height; ++t) known[t] = row(t);
      const auto fold_at = [&](int64_t x, auto lanes) KERNELS_INLINE {
        const auto read = [&](int64_t t) KERNELS_INLINE {
          return fold.take(load_as<Lane>((Height ? known[t] : row(t)) + x, lanes));
        };
        V total = read(0);
        for (int64_t t = 1; t < height; ++t) total = Combine{}(total, read(t));
        return pad_lanes(total, lanes, splat<Lane>(Combine::kIdentity));
      };
      if (width < kStep) {
        store(to, fold_at(0, static_cast<int>(width)));
        continue;
      }
      int64_t x = 0;
      for (; kNeon && x + 4 * kStep < width; x += 4 * kStep) {
        V line[4];
        unroll<4>([&](int v) KERNELS_INLINE { line[v] = fold_at(x + v * kStep, AllLanes{}); });
        unroll<4>([&](int v) KERNELS_INLINE { store(to + x + v * kStep, line[v]); });
      }
      for (; x < width - kStep; x += kStep) store(to + x, fold_at(x, AllLanes{}));
      store(to + width - kStep, fold_at(width - kStep, AllLanes{}));
    }
  }

  // Folds a window at every element, and only then drops those that the stride skips: one shuffle serves all the taps.
  template <int Stride, int Taps>
  void across(const Lane* folded, int64_t position, int64_t rows, Fold fold, Real* y) const {
    const int64_t taps = Taps ? Taps : axis_.taps, dilation = axis_.dilation, width = axis_.positions, pitch = pitch_;
    const int64_t stride = Stride ? Stride : axis_.stride, end = position + rows * width;
    const auto read = [=](const Lane* from) KERNELS_INLINE { return Stride ? load(from) : load_spaced(from, stride); };
    const auto fold_at = [&](const Lane* from, int64_t at) KERNELS_INLINE {
      if constexpr (kNeon && Stride == 2 && Taps != 0) {
        const V pairs = combine_pairs(Combine{}, load(from), load(from + kStep));
        const V third[] = {load(from + 2), load(from + 2 + kStep)};
        return fold.finish(Taps == 3 ? Combine{}(pairs, every_nth(third)) : pairs, at);
      }
      V totals[std::max(Stride, 1)];
      for (int v = 0; v < std::max(Stride, 1); ++v) {
        totals[v] = read(from + v * kStep);
        for (int64_t t = 1; t < taps; ++t) totals[v] = Combine{}(totals[v], read(from + v * kStep + t * dilation));
      }
      return fold.finish(every_nth(totals), at);
    };
    // A row's last vector runs into the next row, which is written later. Only the band's end needs care.
    for (; position < end; position += width, folded += pitch) {
      const int64_t safe = std::min(width, end - position - kStep + 1);
      int64_t x = 0;
      for (; x < safe; x += kStep) store_as(y + position + x, fold_at(folded + x * stride, position + x));
      if (x < width)
        store_as(y + position + x, fold_at(folded + x * stride, position + x), static_cast<int>(width - x));
    }
  }

  WindowAxis axis_;  // The last.
  int64_t planes_, image_;
  int64_t rows_, height_;  // Of a plane of the result, and of a window, over all the other axes.
  Offsets sources_;
  int64_t margin_, pitch_, band_;
  ScratchOf<Lane> folded_;
  RealScratch padding_;
  Down down_;
  Across across_;
  Tiled tiled_ = nullptr;
};

KERNELS_SETUP inline Window read_pooling_window(const mkb::Op& op) {
  return read_window(op, spatial(op.input(0).shape()), spatial(op.output(0).shape()),
                     op.attr<Shape>("kernel_shape", {}));
}

}  // namespace kernels
