// A quantized convolution as a product: the weights are its rows, and the output's positions are its columns.
#pragma once

#include "requantizer.hpp"
#include "tap_planes.hpp"

namespace kernels {

class ByteConvolution {
  using Whole = DotTile<4, kWideVectors>;
  static constexpr int kRows = Whole::kRows, kDepth = Whole::kDepth;

 public:
  KERNELS_SETUP ByteConvolution(const mkb::Op& op, const ConvolutionShape& shape, const QdqLayer& layer)
      : shape_(shape),
        positions_(shape.positions()),
        depth_(round_up(shape.depth(), kDepth)),
        tiles_(divide_up(shape.outputs, kRows)),
        panels_(divide_up(positions_, kBytes)),
        block_(std::clamp<int64_t>(kResidentBytes / (kBytes * depth_ * sizeof(Operand)), 1, panels_)),
        is_unsigned_(layer.in.is_unsigned),
        planes_(shape, layer.in),
        requantizer_(layer),
        weights_(shape.groups * tiles_ * kRows * depth_),
        packed_(op.threads(), block_ * kBytes * depth_),
        channels_(shape.groups * tiles_) {
    for (int64_t k = 0; k < depth_; ++k) sources_.push_back(planes_.offset(k < shape.depth() ? k : 0));
    reach_ = *std::max_element(sources_.begin(), sources_.end()) + kBytes;
    for (int64_t group = 0; group < shape.groups; ++group) {
      for (int64_t output = 0; output < shape.outputs; ++output) {
        pack_channel(layer, group * shape.outputs + output, group * tiles_ * kRows + output);
      }
    }
  }

  void run(const mkb::Op& op, const int8_t* x, int8_t* y) {
    const TapPlanes::Source source = planes_.stage(op, x);
    // Threads share the panels of positions, and the output channels too if the panels are few.
    const int64_t items = shape_.items();
    const int64_t parts = items * panels_ < 4 * op.threads() ? std::min<int64_t>(op.threads(), tiles_) : 1;
    const int64_t cost = tiles_ * kRows * (depth_ + kBytes) / parts;
    parallel_ranges(op, parts * items * panels_, cost, [&](int64_t begin, int64_t end, int worker) {
      Operand* const packed = packed_[worker];
      while (begin < end) {
        const int64_t part = begin / panels_ / items, item = begin / panels_ % items, first = begin % panels_;
        const int64_t count = std::min({block_, panels_ - first, end - begin}), position = first * kBytes;
        pack(source.data + item * source.item_size + position, source.end, count, packed);
        multiply(item % shape_.groups, tiles_ * part / parts, tiles_ * (part + 1) / parts, packed,
                 std::min(count * kBytes, positions_ - position), y + item * shape_.outputs * positions_ + position);
        begin += count;
      }
    });
  }

 private:
  // Each term of a tile's output channels, as the sums lie.
  using Channels = std::array<std::array<Ints, kRows / Whole::kCopies>, kTerms.size()>;

  KERNELS_SETUP void pack_channel(const QdqLayer& layer, int64_t channel, int64_t row) {
    for (int64_t k = 0; k < layer.weights.depth; ++k) {
      weights_.data()[packed_place(row, k, kRows, kDepth, depth_)] = layer.weights.of(channel)[k];
    }
    Channels& channels = channels_[row / kRows];
    for (int lane = 0, i = row % kRows / Whole::kCopies; lane < kLanes; ++lane) {
      if (Whole::kTangled && lane / 2 != row % 2) continue;
      for (const Term term : kTerms) channels[term][i][lane] = requantizer_.term(term, layer, channel);
    }
  }

  // Turns kDepth vectors of sixteen positions each into sixteen positions of kDepth bytes each.
  KERNELS_INLINE static void interleave(std::array<Bytes, kDepth>& v) {
    unroll<kDepth == 8 ? 3 : kDepth / 2>([&](int) KERNELS_INLINE {
      const std::array<Bytes, kDepth> old = v;
      unroll<kDepth / 2>([&](int i) KERNELS_INLINE {
        const Bytes a = old[i], b = old[i + kDepth / 2];
        v[2 * i] = shuffle<0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23>(a, b);
        v[2 * i + 1] = shuffle<8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31>(a, b);
      });
    });
  }

  __attribute__((noinline)) void pack(const int8_t* from, const int8_t* end, int64_t panels, Operand* to) const {
    const auto pack_with = [&, depth = depth_](int64_t first, int64_t last, auto read) KERNELS_INLINE {
      for (int64_t k = 0; first < last && k < depth; k += kDepth) {
        std::array<const int8_t*, kDepth> lines;
        unroll<kDepth>([&](int i) KERNELS_INLINE { lines[i] = from + sources_[k + i]; });
        for (int64_t position = first * kBytes; position < last * kBytes; position += kBytes) {
          std::array<Bytes, kDepth> v;
          unroll<kDepth>([&](int i) KERNELS_INLINE { v[i] = read(lines[i] + position); });
          interleave(v);
          unroll<kDepth>([&](int i) KERNELS_INLINE { store_operands(to + position * depth + (k + i) * kBytes, v[i]); });
        }
      }
    };
    // Only the last panel of the last image can reach past the input.
    const int64_t safe = panels - ((panels - 1) * kBytes + reach_ > end - from);
    if (is_unsigned_) {
      pack_with(0, safe, [](const int8_t* at) { return flip_sign(load<kBytes>(at)); });
    } else {
      pack_with(0, safe, [](const int8_t* at) { return load<kBytes>(at); });
    }
    pack_with(safe, panels,
              [&](const int8_t* at) { return is_unsigned_ ? flip_sign(load_before(at, end)) : load_before(at, end); });
  }

  void multiply(int64_t group, int64_t first_tile, int64_t last_tile, const Operand* packed, int64_t positions,
                int8_t* y) const {
    const int64_t whole = positions / kBytes * kBytes, rest = positions - whole;
    for (int64_t tile = first_tile; tile < last_tile; ++tile) {
      const int64_t index = group * tiles_ + tile, rows = shape_.outputs - tile * kRows;
      int8_t* const to = y + tile * kRows * positions_;
      if (whole) multiply_tiles<kWideVectors, true>(index, rows, packed, whole, to);
      unroll<kWideVectors>([&](auto v) KERNELS_INLINE {
        constexpr int kVectors = decltype(v)::value + 1;
        if (divide_up(rest, kLanes) != kVectors) return;
        multiply_tiles<kVectors, false>(index, rows, packed + whole * depth_, rest, to + whole);
      });
    }
  }

  // Either whole panels, or a part of one.
  template <int Vectors, bool WholePanels>
  __attribute__((noinline)) void multiply_tiles(int64_t index, int64_t rows, const Operand* packed, int64_t positions,
                                                int8_t* y) const {
    using Tile = DotTile<kRows, Vectors>;
    const Requantizer requantize = requantizer_;
    const Channels& channels = channels_[index];
    const int64_t depth = depth_, pitch = positions_;
    const Operand* const weights = weights_.data() + index * kRows * depth;
    for (int8_t* const end = y + positions; y < end; y += kBytes, packed += kBytes * depth) {
      Tile tile;
      tile.start(channels[kStart].data(), [](const Ints* starts, int r, int) { return starts[r / Tile::kCopies]; });
      tile.template add<kDepth, kBytes>(weights, packed, depth);
      const auto bytes =
          requantize.rows(tile, [&](Term term, int r, int) { return channels[term][r / Tile::kCopies]; });
      unroll<kRows>([&](int r) KERNELS_INLINE {
        if (!KERNELS_RARELY(r >= rows)) store_bytes(y + r * pitch, bytes[r], WholePanels ? kBytes : positions);
      });
    }
  }

  const ConvolutionShape shape_;
  const int64_t positions_, depth_, tiles_;
  const int64_t panels_, block_;  // A panel is sixteen positions, and a block of panels is packed at once.
  const bool is_unsigned_;
  TapPlanes planes_;
  const Requantizer requantizer_;
  Buffer<Operand> weights_;
  ScratchOf<Operand> packed_;
  std::vector<Channels> channels_;
  std::vector<int64_t> sources_;  // Where each step of the depth finds its first position.
  int64_t reach_;
};

}  // namespace kernels
