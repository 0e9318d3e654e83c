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

class StencilConvolution : public ConvolutionMethod {
 public:
  KERNELS_SETUP StencilConvolution(const mkb::Op& op, const ConvolutionShape& shape)
      : shape_(shape), staging_(shape.window) {
    list_strips();
    find_chains(spaced(shape.inputs, staging_.size(), staging_.taps()));
    // The sums that hang over an edge are made too, and dropped.
    staged_ = Scratch(op.threads(), shape.inputs * staging_.size() + kSums * step_ + kWidth);
  }

  bool run(const mkb::Op& op, const ConvolutionData& data) override {
    const ConvolutionShape& s = shape_;
    const int64_t image = s.image(), positions = s.positions(), depth = s.depth();
    parallel_items(op, s.items(), s.outputs * positions * depth / 2, [&](int64_t item, int worker) {
      const float* x = data.x + item * s.inputs * image;
      for (int64_t c = 0; c < s.inputs; ++c) staging_.stage(x + c * image, staged_[worker] + c * staging_.size());
      for (int64_t c = 0, channel = item % s.groups * s.outputs; c < s.outputs; ++c, ++channel) {
        slide(staged_[worker], data.weights + channel * depth, data.bias ? data.bias[channel] : 0,
              data.y + (item * s.outputs + c) * positions, x + s.inputs * image);
      }
    });
    return true;
  }

 private:
  // Seven divides the heights that networks for 224 pixels have. NEON has the registers for two vectors abreast.
  static constexpr int kSums = 7, kVectors = kRegisters / 16, kWidth = kVectors * kLanes, kLongestChain = 4;
  using Sums = Floats[kSums][kVectors];

  struct Strip {
    int64_t staged, result;
  };

  struct Chain {
    int32_t staged, weights[kLongestChain];
  };

  template <class Fn>
  KERNELS_INLINE static void for_each_sum(Fn fn) {
#pragma GCC unroll 16
    for (int i = 0; i < kSums * kVectors; ++i) fn(i / kVectors, i % kVectors);
  }

  // The last strip of a row or a column overlaps the one before it.
  KERNELS_SETUP void list_strips() {
    const Window& window = shape_.window;
    const Offsets& rows = staging_.rows();
    const int64_t width = window.back().positions, height = window.size() > 1 ? window[window.size() - 2].positions : 1;
    const bool down = height >= kSums || height * kWidth > width;
    const int64_t strip_height = down ? kSums : 1, strip_width = down ? kWidth : kSums * kWidth;
    step_ = down && height > 1 ? rows[1] - rows[0] : kWidth;
    result_step_ = down ? width : kWidth;
    whole_ = height >= strip_height && width >= strip_width;
    for (int i = 0; i < kSums; ++i) {
      widths_[i] = std::min<int64_t>(kWidth, down ? (i < height ? width : 0) : width - i * kWidth);
    }
    const auto inside = [](int64_t at, int64_t size, int64_t end) {
      return std::max<int64_t>(std::min(at, end - size), 0);
    };
    for (size_t top = 0; top < rows.size(); top += height) {
      for (int64_t y = 0; y < height; y += strip_height) {
        for (int64_t x = 0; x < width; x += strip_width) {
          const int64_t row = top + inside(y, strip_height, height), column = inside(x, strip_width, width);
          strips_.push_back({rows[row] + column, row * width + column});
        }
      }
    }
    fetch_step_ = divide_up(std::max(shape_.image(), shape_.positions()), strips_.size());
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
  KERNELS_INLINE void add_chains(const float* staged, const float* weights, Sums& sums) const {
    const int64_t step = step_;
    for (const Chain& chain : chains_[Length - 1]) {
      Floats factors[Length];
      for (int t = 0; t < Length; ++t) factors[t] = splat(weights[chain.weights[t]]);
      const float* from = staged + chain.staged;
#pragma GCC unroll 16
      for (int i = 0; i < kSums + Length - 1; ++i, from += step) {
        if (i % 4 == 3) hold_back_loads();
#pragma GCC unroll 2
        for (int v = 0; v < kVectors; ++v) {
          Floats value = load(from + v * kLanes);
          keep_in_register(value);
#pragma GCC unroll 4
          for (int t = 0; t < Length; ++t) {
            if (0 <= i - t && i - t < kSums) sums[i - t][v] = mul_add(factors[t], value, sums[i - t][v]);
          }
        }
      }
    }
  }

  __attribute__((noinline)) void slide(const float* staged, const float* weights, float bias, float* y,
                                       const float* next_image) const {
    int64_t fetched = 0, wanted = 0;
    for (const Strip strip : strips_) {
      // The next channel is fetched meanwhile.
      for (wanted += fetch_step_; fetched < wanted; fetched += Scratch::kLine) {
        __builtin_prefetch(next_image + fetched, 0, 2);
      }
      Sums sums;
      for_each_sum([&](int i, int v) KERNELS_INLINE { sums[i][v] = splat(bias); });
      unroll<kLongestChain>([&](auto i) KERNELS_INLINE { add_chains<i + 1>(staged + strip.staged, weights, sums); });
      float* to = y + strip.result;
      const int64_t step = result_step_;
      if (whole_) {
        for_each_sum([&](int i, int v) KERNELS_INLINE { store(to + i * step + v * kLanes, sums[i][v]); });
      } else {
        Sums edge;
        for_each_sum([&](int i, int v) KERNELS_INLINE { edge[i][v] = sums[i][v]; });
        store_edge(edge, to);
      }
    }
  }

  __attribute__((noinline)) void store_edge(const Sums& sums, float* to) const {
#pragma GCC unroll 1
    for (int i = 0; i < kSums; ++i, to += result_step_) {
      for (int x = 0; x < widths_[i]; x += kLanes) store(to + x, sums[i][x / kLanes], widths_[i] - x);
    }
  }

  ConvolutionShape shape_;
  Staging staging_;
  int64_t step_, result_step_;  // From one sum of a strip to the next.
  int64_t fetch_step_;
  bool whole_;         // False where the result is smaller than a strip.
  int widths_[kSums];  // How much of each sum is then stored.
  std::vector<Strip> strips_;
  std::vector<Chain> chains_[kLongestChain];  // By length.
  Scratch staged_;
};

}  // namespace kernels
