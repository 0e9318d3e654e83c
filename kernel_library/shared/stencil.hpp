// Slides the window once for each output channel. Best when few of them share an input, as in depthwise convolution.
//
// A load for every multiply-add would leave the arithmetic waiting. So sums are made in strips, down the image or along
// a lone row, and taps as far apart as a strip's sums form a chain: what one tap reads for a sum, the next tap reads
// for the sum before. A 3x3 window is three chains of three, and seven sums take 27 loads, not 63.
#pragma once

#include "convolution_shape.hpp"
#include "parallel.hpp"
#include "registers.hpp"
#include "staging.hpp"

namespace kernels {

// Seven divides the heights that networks for 224 pixels have.
constexpr int kStripSums = 7;

inline int64_t result_height(const Window& window) {
  return window.size() > 1 ? window[window.size() - 2].positions : 1;
}

// The strips that make the columns [first, last) of an output channel. Each sum is Vectors wide.
template <int Vectors>
class Strips {
 public:
  static constexpr int kWidth = Vectors * kRealLanes;

  static int64_t strip_width(bool down) { return down ? kWidth : kStripSums * kWidth; }

  Strips() = default;

  KERNELS_SETUP Strips(const ConvolutionShape& s, const Staging& staging, bool down, int64_t first, int64_t last) {
    list_strips(s.window, staging.rows(), down, first, last);
    find_chains(spaced(s.inputs, staging.size(), staging.taps()));
    fetch_step_ = divide_up(std::max(s.image(), s.positions()), strips_.size());
  }

  bool empty() const { return strips_.empty(); }

  // How far past the staged image it reads. The sums that hang over an edge are made too, and dropped.
  int64_t overhang() const { return kStripSums * step_ + kWidth; }

  __attribute__((noinline)) void slide(const Real* staged, const Real* weights, Real bias, Real* y,
                                       const Real* next_image) const {
    Reals biases[Vectors];
    KERNELS_UNROLL for (int v = 0; v < Vectors; ++v) biases[v] = splat(bias);
    int64_t fetched = 0, wanted = 0;
    for (const Strip strip : strips_) {
      // x86 fetches the next channel meanwhile.
      for (wanted += fetch_step_; !kNeon && fetched < wanted; fetched += kCacheLine) {
        __builtin_prefetch(next_image + fetched, 0, 2);
      }
      Sums sums;
      const Reals* starts = biases;
      KERNELS_UNROLL for (int i = 0; i < kStripSums; ++i) {
        if constexpr (kNeon) load_again(starts);
        KERNELS_UNROLL for (int v = 0; v < Vectors; ++v) sums[i][v] = starts[v];
      }
      unroll<kLongestChain>([&](auto i) KERNELS_INLINE { add_chains<i + 1>(staged + strip.staged, weights, sums); });
      Real* to = y + strip.result;
      if (whole_) {
        const int64_t step = result_step_;
        KERNELS_UNROLL for (int i = 0; i < kStripSums; ++i, to += step) {
          if constexpr (kNeon) keep_in_register(to);
          KERNELS_UNROLL for (int v = 0; v < Vectors; ++v) store(to + v * kRealLanes, sums[i][v]);
        }
      } else {
        Sums edge;
        KERNELS_UNROLL for (int i = 0; i < kStripSums * Vectors; ++i) {
          edge[i / Vectors][i % Vectors] = sums[i / Vectors][i % Vectors];
        }
        store_edge(edge, to);
      }
    }
  }

 private:
  static constexpr int kLongestChain = 4;
  using Sums = Reals[kStripSums][Vectors];

  struct Strip {
    int64_t staged, result;
  };

  struct Chain {
    int32_t staged, weights[kLongestChain];
  };

  // The last strip of a row or a column overlaps the one before it.
  KERNELS_SETUP void list_strips(const Window& window, const Offsets& rows, bool down, int64_t first, int64_t last) {
    const int64_t width = window.back().positions, height = result_height(window), strip_height = down ? kStripSums : 1;
    step_ = down && height > 1 ? rows[1] - rows[0] : kWidth;
    result_step_ = down ? width : kWidth;
    whole_ = height >= strip_height && width >= strip_width(down);
    for (int i = 0; i < kStripSums; ++i) {
      widths_[i] = std::min<int64_t>(kWidth, down ? (i < height ? width : 0) : width - i * kWidth);
    }
    const auto inside = [](int64_t at, int64_t size, int64_t end) {
      return std::max<int64_t>(std::min(at, end - size), 0);
    };
    for (size_t top = 0; top < rows.size(); top += height) {
      for (int64_t y = 0; y < height; y += strip_height) {
        for (int64_t x = first; x < last; x += strip_width(down)) {
          const int64_t row = top + inside(y, strip_height, height), column = inside(x, strip_width(down), width);
          strips_.push_back({rows[row] + column, row * width + column});
        }
      }
    }
  }

  KERNELS_SETUP void find_chains(const Offsets& taps) {
    std::map<int32_t, int32_t> left;  // From offset to weight.
    for (size_t i = 0; i < taps.size(); ++i) left.emplace(taps[i], i);
    while (!left.empty()) {
      Chain chain{left.begin()->first, {}};
      int length = 0;
      for (auto tap = left.begin(); tap != left.end() && length < kLongestChain;) {
        chain.weights[length++] = tap->second;
        left.erase(tap);
        tap = left.find(chain.staged + length * step_);
      }
      chains_[length - 1].push_back(chain);
    }
  }

  template <int Length>
  KERNELS_INLINE void add_chains(const Real* staged, const Real* weights, Sums& sums) const {
    const int64_t step = step_;
    for (const Chain& chain : chains_[Length - 1]) {
      Reals factors[Length];
      KERNELS_UNROLL for (int t = 0; t < Length; ++t) factors[t] = splat(weights[chain.weights[t]]);
      const Real* from = staged + chain.staged;
      KERNELS_UNROLL for (int i = 0; i < kStripSums + Length - 1; ++i, from += step) {
        load_after(sums[std::max(i - Length - 1, 0)][0], from);
        KERNELS_UNROLL for (int v = 0; v < Vectors; ++v) {
          Reals value = load(from + v * kRealLanes);
          keep_in_register(value);
          KERNELS_UNROLL for (int t = 0; t < Length; ++t) {
            if (0 <= i - t && i - t < kStripSums) sums[i - t][v] = mul_add(factors[t], value, sums[i - t][v]);
          }
        }
      }
    }
  }

  __attribute__((noinline)) void store_edge(const Sums& sums, Real* to) const {
#pragma GCC unroll 1
    for (int i = 0; i < kStripSums; ++i, to += result_step_) {
      for (int x = 0; x < widths_[i]; x += kRealLanes) store(to + x, sums[i][x / kRealLanes], widths_[i] - x);
    }
  }

  int64_t step_ = 0, result_step_ = 0;  // From one sum of a strip to the next.
  int64_t fetch_step_ = 0;
  bool whole_ = false;           // False where the result is smaller than a strip.
  int widths_[kStripSums] = {};  // How much of each sum is then stored.
  std::vector<Strip> strips_;
  std::vector<Chain> chains_[kLongestChain];  // By length.
};

class StencilConvolution : public ConvolutionMethod {
 public:
  KERNELS_SETUP StencilConvolution(const mkb::Op& op, const ConvolutionShape& shape)
      : shape_(shape), staging_(shape.window) {
    const int64_t width = shape.window.back().positions, height = result_height(shape.window);
    const bool down = height >= kStripSums || height * Wide::kWidth > width;
    // Narrow strips take what would leave half of a wide one idle.
    const int64_t rest = width % Wide::strip_width(down);
    const bool splits = !std::is_same_v<Wide, Narrow> && (rest == width || rest <= Narrow::strip_width(down));
    const int64_t border = splits ? width - rest : width;
    if (border > 0) wide_ = Wide(shape, staging_, down, 0, border);
    if (border < width) narrow_ = Narrow(shape, staging_, down, border, width);
    staged_ =
        RealScratch(op.threads(), shape.inputs * staging_.size() + std::max(wide_.overhang(), narrow_.overhang()));
  }

  bool run(const mkb::Op& op, const ConvolutionData& data) override {
    const ConvolutionShape& s = shape_;
    const int64_t image = s.image(), positions = s.positions(), depth = s.depth();
    parallel_items(op, s.items(), s.outputs * positions * depth / 2, [&](int64_t item, int worker) {
      const Real *x = data.x + item * s.inputs * image, *next_image = x + s.inputs * image;
      for (int64_t c = 0; c < s.inputs; ++c) staging_.stage(x + c * image, staged_[worker] + c * staging_.size());
      for (int64_t c = 0, channel = item % s.groups * s.outputs; c < s.outputs; ++c, ++channel) {
        const Real *weights = data.weights + channel * depth, bias = data.bias ? data.bias[channel] : Real{};
        Real* y = data.y + (item * s.outputs + c) * positions;
        if (!wide_.empty()) wide_.slide(staged_[worker], weights, bias, y, next_image);
        if (!narrow_.empty()) narrow_.slide(staged_[worker], weights, bias, y, next_image);
      }
    });
    return true;
  }

 private:
  using Wide = Strips<kRegisters / 16>;  // NEON has the registers for two vectors abreast.
  using Narrow = Strips<1>;

  ConvolutionShape shape_;
  Staging staging_;
  Wide wide_;
  Narrow narrow_;
  RealScratch staged_;
};

}  // namespace kernels
