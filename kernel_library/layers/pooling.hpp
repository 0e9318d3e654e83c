// Maxima and means over the windows of a channels-last image, and means over the whole of it.
#pragma once

#include "image.hpp"

namespace kernels::layers {

// The pixels of a window that lie inside the image.
struct PixelGrid {
  int64_t rows, row_step, columns, column_step;
};

// Neighbouring windows that have the same grid.
struct WindowRun {
  int64_t count, from_step, to_step;
};

// Folds each window's pixels into one, in vectors of Lane, and multiplies a sum by `scale`. Side is the size of a
// square grid, whose loops then unroll, or 0 for any grid.
template <class Lane, bool Maximum, int Side = 0>
__attribute__((noinline)) void fold_pixels(const Real* from, PixelGrid grid, WindowRun run, int64_t channels,
                                           float scale, Real* to) {
  if constexpr (Side == 0) {
    if (grid.rows == 2 && grid.columns == 2) return fold_pixels<Lane, Maximum, 2>(from, grid, run, channels, scale, to);
    if (grid.rows == 3 && grid.columns == 3) return fold_pixels<Lane, Maximum, 3>(from, grid, run, channels, scale, to);
  }
  constexpr int kWidth = kLanesOf<Lane>, kMost = Side ? 2 : 8;
  const int64_t rows = Side ? Side : grid.rows, columns = Side ? Side : grid.columns;
  const auto fold = [&](auto vectors, int64_t first, auto lanes) KERNELS_INLINE {
    constexpr int kVectors = decltype(vectors)::value;
    Vector<Lane> folded[kVectors];
    KERNELS_UNROLL for (auto& each : folded) each = splat<Lane>(Maximum ? -kInfinity : 0);
    for (int64_t row = 0; row < rows; ++row) {
      const Real* pixel = from + row * grid.row_step + first;
      for (int64_t column = 0; column < columns; ++column, pixel += grid.column_step) {
        KERNELS_UNROLL for (int v = 0; v < kVectors; ++v) {
          const Vector<Lane> value = load_as<Lane>(pixel + v * kWidth, lanes);
          folded[v] = Maximum ? max(folded[v], value) : folded[v] + value;
        }
      }
    }
    KERNELS_UNROLL for (int v = 0; v < kVectors; ++v) {
      store_as(to + first + v * kWidth, Maximum ? folded[v] : folded[v] * splat<Lane>(scale), lanes);
    }
  };
  for (; run.count > 0; --run.count, from += run.from_step, to += run.to_step) {
    int64_t c = 0;
    for (; c + kMost * kWidth <= channels; c += kMost * kWidth) {
      fold(std::integral_constant<int, kMost>{}, c, AllLanes{});
    }
    for (; !Side && c + 2 * kWidth <= channels; c += 2 * kWidth) fold(std::integral_constant<int, 2>{}, c, AllLanes{});
    for (; c < channels; c += kWidth) fold(std::integral_constant<int, 1>{}, c, static_cast<int>(channels - c));
  }
}

class Pooling {
 public:
  enum class Kind { Max, Average, AverageWithPadding };  // The last is ONNX's count_include_pad.

  KERNELS_SETUP Pooling(Kind kind, const ImageWindow& window, const Image& input, const Image& output, int threads)
      : kind_(kind), window_(window), input_(input), output_(output), threads_(threads) {
    // Folding the rows first takes a load for each tap and a store, in each of the input's columns.
    const int64_t in_two_passes = (window.rows.taps + 1) * window.columns.stride + window.columns.taps;
    if (kind == Kind::Max && in_two_passes < window.taps()) folded_row_ = whole_lines(input.width * input.channels);
  }

  int64_t scratch() const { return threads_ * folded_row_; }

  void run(const mkb::Op& op, const Real* x, Real* y, Real* scratch) const {
    const int64_t cost = output_.width * output_.channels * window_.taps() / 2;
    parallel_items(op, output_.batch * output_.height, cost, [&](int64_t row, int worker) {
      const Real* image = x + row / output_.height * input_.area() * input_.stride;
      pool_row(image, row % output_.height, y + row * output_.row_stride(), scratch + worker * folded_row_);
    });
  }

 private:
  void pool_row(const Real* image, int64_t row, Real* to, Real* folded_row) const {
    const int64_t channels = input_.channels;
    const TapsInside down(window_.rows, row);
    const Real* from = image + down.place * input_.row_stride();
    PixelGrid grid{down.count, window_.rows.dilation * input_.row_stride(), 1, 0};
    int64_t stride = input_.stride;
    if (folded_row_ > 0) {
      const int64_t joined = stride == channels ? input_.width : 1;
      fold_pixels<Real, true>(from, grid, {input_.width / joined, stride, channels}, joined * channels, 1, folded_row);
      from = folded_row, stride = channels, grid.rows = 1;
    }
    const WindowAxis& axis = window_.columns;
    grid.column_step = axis.dilation * stride;
    const int64_t whole_end = (axis.image + axis.pad - 1 - (axis.taps - 1) * axis.dilation) / axis.stride + 1;
    for (int64_t column = 0; column < output_.width;) {
      const TapsInside across(axis, column);
      const int64_t count = across.count == axis.taps ? std::min(whole_end, output_.width) - column : 1;
      const WindowRun run{count, axis.stride * stride, output_.stride};
      const Real* first = from + across.place * stride;
      grid.columns = across.count;
      if (kind_ == Kind::Max) {
        fold_pixels<Real, true>(first, grid, run, channels, 1, to);
      } else {
        const int64_t terms = kind_ == Kind::Average ? down.count * across.count
                                                     : padded_taps(window_.rows, row) * padded_taps(axis, column);
        fold_pixels<float, false>(first, grid, run, channels, 1.f / std::max<int64_t>(terms, 1), to);
      }
      column += count, to += count * output_.stride;
    }
  }

  // With ceil_mode a window may hang over even the padding, and those taps never count.
  static int64_t padded_taps(WindowAxis axis, int64_t position) {
    axis.image += axis.pad + axis.far_pad;
    axis.pad = 0;
    return TapsInside(axis, position).count;
  }

  Kind kind_;
  ImageWindow window_;
  Image input_, output_;
  int threads_;
  int64_t folded_row_ = 0;
};

// The sums of each image's channels, which each thread keeps for itself, in floats, in scratch memory.
class ChannelSums {
 public:
  ChannelSums(const Image& image, int threads)
      : image_(image), threads_(threads), step_(round_up(image.channels, kCacheLine)) {}

  int64_t scratch() const { return floats() * sizeof(float) / sizeof(Real); }

  void clear(Real* scratch) const { std::memset(static_cast<void*>(scratch), 0, floats() * sizeof(float)); }

  // Adds `count` pixels of one item of the batch.
  __attribute__((noinline)) void add(const Real* pixels, int64_t count, int64_t item, int worker, Real* scratch) const {
    float* sums = reinterpret_cast<float*>(scratch) + (item * threads_ + worker) * step_;
    const int64_t channels = image_.channels, stride = image_.stride;
    for (; count > 0; count -= kPart, pixels += kPart * stride) {
      const auto add_part = [&](auto vectors, int64_t first, auto lanes) KERNELS_INLINE {
        constexpr int kVectors = decltype(vectors)::value;
        Reals parts[kVectors] = {};
        const Real* pixel = pixels + first;
        for (int64_t left = std::min(count, kPart); left > 0; --left, pixel += stride) {
          KERNELS_UNROLL for (int v = 0; v < kVectors; ++v) {
            const Reals value = load(pixel + v * kRealLanes, lanes);
            parts[v] = kHalfPrecision ? mul_add(value, reals(kScale), parts[v]) : parts[v] + value;
          }
        }
        KERNELS_UNROLL for (int v = 0; v < kVectors; ++v) add_to(sums + first + v * kRealLanes, parts[v]);
      };
      int64_t c = 0;
      for (; c + 4 * kRealLanes <= channels; c += 4 * kRealLanes) {
        add_part(std::integral_constant<int, 4>{}, c, AllLanes{});
      }
      for (; c < channels; c += kRealLanes) add_part(std::integral_constant<int, 1>{}, c, int(channels - c));
    }
  }

  // Writes one pixel for each item, `stride` apart.
  void write_means(const Real* scratch, Real* means, int64_t stride) const {
    const float* sums = reinterpret_cast<const float*>(scratch);
    const float factor = 1 / (kScale * image_.area());
    for (int64_t item = 0; item < image_.batch; ++item, sums += threads_ * step_) {
      for (int64_t c = 0; c < image_.channels; c += kLanes) {
        Floats sum{};
        for (int worker = 0; worker < threads_; ++worker) sum += load(sums + worker * step_ + c);
        store_floats(means + item * stride + c, sum * factor, static_cast<int>(image_.channels - c));
      }
    }
  }

 private:
  // Pixels are added in parts, and in Reals. Halves are scaled down meanwhile, so that a part cannot overflow.
  static constexpr int64_t kPart = 16;
  static constexpr float kScale = kHalfPrecision ? 0.5f / kPart : 1;

  static void add_to(float* sums, Reals part) {
#ifdef MKB_FP16
    store(sums, load(sums) + widen_low(part));
    store(sums + kLanes, load(sums + kLanes) + widen_high(part));
#else
    store(sums, load(sums) + part);
#endif
  }

  int64_t floats() const { return image_.batch * threads_ * step_; }

  Image image_;
  int threads_;
  int64_t step_;
};

// The output has one pixel for each item of the batch.
class GlobalAveragePooling {
 public:
  GlobalAveragePooling(const Image& input, int64_t output_stride, int threads)
      : input_(input), output_stride_(output_stride), sums_(input, threads) {}

  int64_t scratch() const { return sums_.scratch(); }

  void run(const mkb::Op& op, const Real* x, Real* y, Real* scratch) const {
    const int64_t area = input_.area();
    sums_.clear(scratch);
    parallel_ranges(op, input_.pixels(), input_.channels, [&](int64_t begin, int64_t end, int worker) {
      for (int64_t count; begin < end; begin += count) {
        count = std::min(end - begin, area - begin % area);
        sums_.add(x + begin * input_.stride, count, begin / area, worker, scratch);
      }
    });
    sums_.write_means(scratch, y, output_stride_);
  }

 private:
  Image input_;
  int64_t output_stride_;
  ChannelSums sums_;
};

}  // namespace kernels::layers
