// A quantized depthwise convolution, on padded copies of the image's rows.
//
// `dot` takes a lane's neighbouring operands as neighbouring taps, so one load serves every kLaneDepth-th window of a
// row. Loads that start a little later serve the windows in between, and the results are put in order as bytes.
#pragma once

#include "../shared/convolution_shape.hpp"
#include "requantizer.hpp"

namespace kernels {

class ByteStencil {
 public:
  static bool suits(const ConvolutionShape& shape) {
    return shape.inputs == 1 && shape.outputs == 1 && shape.window[1].stride <= 2;
  }

  KERNELS_SETUP ByteStencil(const mkb::Op& op, const ConvolutionShape& shape, const QdqLayer& layer)
      : down_(shape.window[0]),
        across_(shape.window[1]),
        channels_(shape.groups),
        planes_(shape.items()),
        paired_(across_.positions <= 8 && (across_.stride == 2 || (down_.stride == 1 && shortest_pitch() <= 8))),
        pitch_(paired_ && across_.stride == 1 ? 8 : round_up(shortest_pitch(), kBytes)),
        plane_size_((std::max(down_.reach(), down_.pad + down_.image) + 1) * pitch_ + kBytes),
        batch_(std::clamp<int64_t>(kResidentBytes / 2 / (plane_size_ * sizeof(Operand)), 1, planes_)),
        input_(layer.in),
        requantizer_(layer),
        staged_(op.threads(), batch_ * plane_size_ + (down_.stride + 1) * pitch_ + 4 * kBytes, input_.zero_point),
        spare_(op.threads(), shape.positions() + kBytes) {
    // A step is kLaneDepth neighbouring columns of the window, starting at a tap.
    std::vector<int64_t> places;  // Of each tap among a channel's operands.
    for (int64_t row = 0; row < down_.taps; ++row) {
      for (int64_t tap = 0, start = -kLaneDepth; tap < across_.taps; ++tap) {
        const int64_t column = tap * across_.dilation;
        if (column >= start + kLaneDepth) steps_.push_back(row * down_.dilation * pitch_ + (start = column));
        places.push_back((steps_.size() - 1) * kLaneDepth + column - start);
      }
    }
    weights_.resize(channels_ * steps_.size() * kLaneDepth);
    for (int64_t c = 0; c < channels_; ++c) {
      for (size_t k = 0; k < places.size(); ++k)
        weights_[c * steps_.size() * kLaneDepth + places[k]] = layer.weights.of(c)[k];
      for (const Term term : kTerms) terms_.push_back(splat(requantizer_.term(term, layer, c)));
    }
  }

  void run(const mkb::Op& op, const int8_t* x, int8_t* y) {
    const int64_t image = down_.image * across_.image, positions = down_.positions * across_.positions;
    parallel_ranges(op, planes_, positions * steps_.size() / 2, [&](int64_t begin, int64_t end, int worker) {
      Operand* const staged = staged_[worker];
      // Several planes are copied at once, since a load that closely follows stores to parts of it would stall.
      for (int64_t first = begin; first < end; first += batch_) {
        const int64_t count = std::min(batch_, end - first);
        stage(x + first * image, x + planes_ * image, count, staged);
        const Batch batch{staged, first % channels_, count, y + first * positions, y + end * positions, spare_[worker]};
        across_.stride == 1 ? filter<1>(batch) : filter<2>(batch);
      }
    });
  }

 private:
  struct Batch {
    const Operand* staged;
    int64_t channel, planes;
    int8_t *y, *end, *spare;  // The thread's output ends at `end`.
  };

  // The padding after one row is also the padding before the next.
  int64_t shortest_pitch() const { return std::max(across_.image + across_.pad, across_.reach() - across_.pad); }

  __attribute__((noinline)) void stage(const int8_t* x, const int8_t* end, int64_t planes, Operand* staged) const {
    const int64_t width = across_.image, height = down_.image, pitch = pitch_, plane_size = plane_size_;
    const int64_t last = (width - 1) / kBytes * kBytes;
    const Bytes padding = Bytes{} + static_cast<int8_t>(input_.zero_point);
    const auto inside = Bytes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} < static_cast<int8_t>(width - last);
    staged += down_.pad * pitch + across_.pad;
    // A row's last store writes padding, which may run into the next row before that is written.
    const auto copy = [&](auto read) KERNELS_INLINE {
      for (int64_t plane = 0; plane < planes; ++plane) {
        Operand* to = staged + plane * plane_size;
        for (int64_t row = 0; row < height; ++row, x += width, to += pitch) {
          for (int64_t i = 0; i < last; i += kBytes) store_operands(to + i, read(x + i));
          store_operands(to + last, inside ? read(x + last) : padding);
        }
      }
    };
    const bool is_unsigned = input_.is_unsigned;
    if (end - x < planes * height * width + kBytes) {
      copy([=](const int8_t* at) { return is_unsigned ? flip_sign(load_before(at, end)) : load_before(at, end); });
    } else if (is_unsigned) {
      copy([](const int8_t* at) { return flip_sign(load<kBytes>(at)); });
    } else {
      copy([](const int8_t* at) { return load<kBytes>(at); });
    }
  }

  // The weights of a 3x3 or a 5x5 window stay in registers.
  template <int Stride>
  void filter(const Batch& batch) const {
    constexpr size_t kSmall = 3 * divide_up(3, kLaneDepth), kLarge = 5 * divide_up(5, kLaneDepth);
    if (steps_.size() == kSmall) return filter<Stride, kSmall>(batch);
    if (steps_.size() == kLarge) return filter<Stride, kLarge>(batch);
    filter<Stride, 0>(batch);
  }

  template <int Stride, int Steps>
  void filter(const Batch& batch) const {
    paired_ ? filter<Stride, Steps, true>(batch) : filter<Stride, Steps, false>(batch);
  }

  // Each register of sums has every Phases-th position of a stretch, and Phases registers together have all of it.
  template <int Phases, int... I>
  KERNELS_INLINE static Bytes in_order(Bytes bytes, std::integer_sequence<int, I...>) {
    constexpr int kStretch = Phases * kLanes;
    return shuffle<(I / kStretch * kStretch + I % Phases * kLanes + I % kStretch / Phases)...>(bytes);
  }

  // Computes sixteen positions at a time: of one row, or if Paired, eight each of two rows.
  template <int Stride, int Steps, bool Paired>
  __attribute__((noinline)) void filter(const Batch& batch) const {
    constexpr int kPhases = kLaneDepth / Stride, kStretch = kPhases * kLanes;
    const Requantizer requantize = requantizer_;
    const int64_t width = across_.positions, height = down_.positions, row_step = down_.stride * pitch_;
    const int64_t steps = Steps ? Steps : steps_.size(), second_half = Paired ? row_step : 8 * Stride;
    const int64_t* const offsets = steps_.data();
    std::array<int64_t, Steps> held_offsets;
    unroll<Steps>([&](int s) KERNELS_INLINE { held_offsets[s] = offsets[s]; });
    int8_t* y = batch.y;
    for (int64_t plane = 0, channel = batch.channel; plane < batch.planes; ++plane) {
      const Operand* const weights = weights_.data() + channel * steps * kLaneDepth;
      const Ints* const terms = &terms_[channel * kTerms.size()];
      const Ints *start = terms + kStart, multiplier = terms[kMultiplier], addend = terms[kAddend];
      std::array<DotOperands, Steps> held;
      unroll<Steps>([&](int s) KERNELS_INLINE { held[s] = repeat_lane(weights + s * kLaneDepth); });
      const auto compute = [&](const Operand* at) KERNELS_INLINE {
        WideInts sums;
        unroll<kWideVectors>([&](int v) KERNELS_INLINE { sums[v] = *loaded_anew(start); });
        const auto add = [&](int64_t offset, DotOperands taps) KERNELS_INLINE {
          unroll<kWideVectors>([&](int v) KERNELS_INLINE {
            const int first = v / kPhases * kStretch;
            const Operand* from = at + offset + first / 8 * second_half + (first % 8 + v % kPhases) * Stride;
            sums[v] = dot(sums[v], load(from), taps);
          });
        };
        unroll<Steps>([&](int s) KERNELS_INLINE { add(held_offsets[s], held[s]); });
        for (int64_t s = Steps; s < steps; ++s) add(offsets[s], repeat_lane(weights + s * kLaneDepth));
        return in_order<kPhases>(requantize(sums, multiplier, addend), std::make_integer_sequence<int, kBytes>{});
      };
      const Operand* from = batch.staged + plane * plane_size_;
      // A store runs over the end of its row, into rows that are written later. A thread's last plane has none after
      // it.
      int8_t* const first = batch.end - y < height * width + kBytes ? batch.spare : y;
      int8_t* to = first;
      if constexpr (Paired) {
        for (int64_t row = 0; row < height; row += 2, from += 2 * row_step, to += 2 * width) {
          const Bytes bytes = compute(from);
          store<kBytes>(to, bytes);
          const uint64_t second = ((Vector<uint64_t, 2>)bytes)[1];
          std::memcpy(to + width, &second, sizeof second);
        }
      } else {
        for (int64_t row = 0; row < height; ++row, from += row_step, to += width) {
          int64_t i = 0;
          do {
            store<kBytes>(to + i, compute(from + i * Stride));
          } while ((i += kBytes) < width);
        }
      }
      if (KERNELS_RARELY(first != y)) std::memcpy(y, first, height * width);
      y += height * width;
      if (++channel == channels_) channel = 0;
    }
  }

  const WindowAxis down_, across_;
  const int64_t channels_, planes_;
  const bool paired_;
  const int64_t pitch_, plane_size_, batch_;
  const Activation input_;
  const Requantizer requantizer_;
  ScratchOf<Operand> staged_;  // With room for the last vectors' loads.
  ScratchOf<int8_t> spare_;
  std::vector<int64_t> steps_;  // Each one's offset in a staged plane.
  std::vector<Operand> weights_;
  std::vector<Ints> terms_;
};

}  // namespace kernels
