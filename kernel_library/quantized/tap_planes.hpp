// Copies of an image in which each tap of a window finds all the output's positions in one dense run of bytes.
//
// A channel has a plane for each column of the window, as wide as the output. The window's rows share those planes,
// unless a stride gives them different rows of the image.
#pragma once

#include "../shared/convolution_shape.hpp"
#include "bytes.hpp"
#include "graph.hpp"

namespace kernels {

class TapPlanes {
 public:
  struct Source {
    const int8_t *data, *end;
    int64_t item_size;  // Of one group of one image.
  };

  KERNELS_SETUP TapPlanes(const ConvolutionShape& shape, const Activation& input)
      : down_(shape.window[0]), across_(shape.window[1]), inputs_(shape.inputs), channels_(shape.items() * inputs_) {
    const auto plain = [](const WindowAxis& axis) {
      return axis.taps == 1 && axis.stride == 1 && axis.positions == axis.image;
    };
    in_place_ = plain(down_) && plain(across_);
    std::vector<int64_t> starts(down_.stride, -1);
    const int64_t rows = divide_up(down_.reach(), down_.stride), plane = rows * across_.positions;
    for (int64_t tap = 0; tap < down_.taps; ++tap) {
      const int64_t phase = tap * down_.dilation % down_.stride;
      if (starts[phase] < 0) {
        starts[phase] = channel_size_;
        for (int64_t column = 0; column < across_.taps; ++column, channel_size_ += plane) add_copy(phase, rows, column);
      }
      for (int64_t column = 0; column < across_.taps; ++column) {
        taps_.push_back(starts[phase] + column * plane + tap * down_.dilation / down_.stride * across_.positions);
      }
    }
    if (in_place_) return;
    staged_ = Buffer<int8_t>(channels_ * channel_size_);
    std::memset(staged_.data(), input.zero_point + (input.is_unsigned ? 128 : 0), channels_ * channel_size_);
  }

  // Where the k-th weight of an output channel finds its first position, within an item.
  int64_t offset(int64_t k) const { return k / taps_.size() * channel_size_ + taps_[k % taps_.size()]; }

  Source stage(const mkb::Op& op, const int8_t* x) {
    if (in_place_) return {x, x + channels_ * channel_size_, inputs_ * channel_size_};
    parallel_ranges(op, channels_, channel_size_ / 4, [&](int64_t begin, int64_t end, int) {
      for (int64_t first = begin; first < end; first += kChannelsAtOnce) {
        for (const Copy& copy : copies_) copy_plane(copy, x, first, std::min(first + kChannelsAtOnce, end));
      }
    });
    return {staged_.data(), staged_.data() + channels_ * channel_size_ + kBytes, inputs_ * channel_size_};
  }

 private:
  static constexpr int64_t kChannelsAtOnce = 8;

  // The part of a plane that is not padding.
  struct Copy {
    int64_t from, to, rows, columns;
  };

  KERNELS_SETUP void add_copy(int64_t phase, int64_t rows, int64_t column) {
    // Of `count` elements that are a stride apart from `start` on, the first and the last inside the image.
    const auto inside = [](const WindowAxis& axis, int64_t start, int64_t count) {
      return std::pair{divide_up(std::max<int64_t>(-start, 0), axis.stride),
                       std::min(count, divide_up(std::max<int64_t>(axis.image - start, 0), axis.stride))};
    };
    const int64_t y = phase - down_.pad, x = column * across_.dilation - across_.pad;
    const auto [top, bottom] = inside(down_, y, rows);
    const auto [left, right] = inside(across_, x, across_.positions);
    if (top >= bottom || left >= right) return;
    copies_.push_back({(y + top * down_.stride) * across_.image + x + left * across_.stride,
                       channel_size_ + top * across_.positions + left, bottom - top, right - left});
  }

  // N bytes that are Stride apart. The second load starts one early, so that it ends on the last byte wanted.
  template <int Stride, int N>
  KERNELS_INLINE static void copy_bytes(const int8_t* from, int8_t* to) {
    const auto read = [](const int8_t* at) {
      if constexpr (N == kBytes) {
        return load<kBytes>(at);
      } else {
        std::conditional_t<N == 8, uint64_t, uint32_t> word;
        std::memcpy(&word, at, N);
        return (Bytes)Vector<decltype(word), kBytes / N>{word};
      }
    };
    Bytes bytes = read(from);
    if constexpr (Stride == 2)
      bytes = every_other<N>(bytes, read(from + N - 1), std::make_integer_sequence<int, kBytes>{});
    std::memcpy(to, &bytes, N);
  }

  template <int N, int... I>
  KERNELS_INLINE static Bytes every_other(Bytes low, Bytes high, std::integer_sequence<int, I...>) {
    return shuffle<(I % N < N / 2 ? 2 * (I % N) : kBytes + 2 * (I % N) - N + 1)...>(low, high);
  }

  __attribute__((noinline)) void copy_plane(const Copy copy, const int8_t* x, int64_t first, int64_t last) {
    const int64_t image = down_.image * across_.image, stride = across_.stride, channel_size = channel_size_;
    const int64_t from_pitch = down_.stride * across_.image, to_pitch = across_.positions;
    int8_t* const staged = staged_.data();
    const auto for_each_row = [&](auto copy_row) KERNELS_INLINE {
      for (int64_t channel = first; channel < last; ++channel) {
        const int8_t* from = x + channel * image + copy.from;
        int8_t* to = staged + channel * channel_size + copy.to;
        for (int64_t row = 0; row < copy.rows; ++row, from += from_pitch, to += to_pitch) copy_row(from, to);
      }
    };
    // A row's last piece overlaps the one before it.
    const auto in_pieces = [&](auto step, auto size) KERNELS_INLINE {
      constexpr int kStride = decltype(step)::value, N = decltype(size)::value;
      const int64_t final = copy.columns - N;
      for_each_row([&](const int8_t* from, int8_t* to) KERNELS_INLINE {
        int64_t i = 0;
        do {
          copy_bytes<kStride, N>(from + i * kStride, to + i);
        } while (N == kBytes && (i += N) < final);
        copy_bytes<kStride, N>(from + final * kStride, to + final);
      });
    };
    const auto with_stride = [&](auto step) KERNELS_INLINE {
      if (copy.columns >= 16) return in_pieces(step, std::integral_constant<int, 16>{});
      if (copy.columns >= 8) return in_pieces(step, std::integral_constant<int, 8>{});
      in_pieces(step, std::integral_constant<int, 4>{});
    };
    if (copy.columns >= 4 && stride == 1) return with_stride(std::integral_constant<int, 1>{});
    if (copy.columns >= 4 && stride == 2) return with_stride(std::integral_constant<int, 2>{});
    for_each_row([&](const int8_t* from, int8_t* to) KERNELS_INLINE {
      for (int64_t i = 0; i < copy.columns; ++i) to[i] = from[i * stride];
    });
  }

  WindowAxis down_, across_;
  int64_t inputs_, channels_, channel_size_ = 0;
  bool in_place_;
  std::vector<int64_t> taps_;
  std::vector<Copy> copies_;
  Buffer<int8_t> staged_;
};

}  // namespace kernels
