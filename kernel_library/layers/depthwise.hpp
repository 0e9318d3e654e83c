// A convolution in which each channel has a filter of its own.
#pragma once

#include "convolution_weights.hpp"
#include "depthwise_tiles.hpp"
#include "pixels.hpp"

namespace kernels::layers {

class DepthwiseConvolution {
 public:
  static bool takes(const ConvolutionSpec& s) {
    return s.weights->inputs == 1 && s.weights->outputs == 1 && s.window.rows.taps <= DepthwiseRow::kMostTaps &&
           !s.changes_input();
  }

  KERNELS_SETUP explicit DepthwiseConvolution(const ConvolutionSpec& spec) : s_(spec) {
    const Activation& activation = s_.epilogue.activation;
    row_.weight_step = (1 + s_.weights->taps) * kRealLanes;
    row_.weights = pack(*s_.weights, row_.weight_step);
    row_.channels = s_.input.channels, row_.source_stride = s_.input.stride, row_.target_stride = s_.output.stride;
    row_.columns = s_.window.columns;
    row_.clamps = activation.kind == Activation::Clamp && s_.epilogue.combine != Epilogue::AddBefore;
    row_.low = activation.a, row_.high = activation.b;
    if (row_.clamps) s_.epilogue.activation = {};
    plan_tiles();
  }

  void run(const mkb::Op& op, const ConvolutionTensors& t) const {
    const int64_t count = tiles_.size(), height = s_.output.height;
    const int64_t cost = s_.output.width * row_.channels * s_.weights->taps / (2 * count);
    parallel_ranges(op, s_.output.batch * height * count, cost, [&](int64_t begin, int64_t end, int) {
      for (int64_t row = begin / count; row * count < end; ++row) {
        const Real* image = t.input + row / height * s_.input.area() * s_.input.stride;
        const Real* operand = t.operand ? t.operand + row * s_.output.width * s_.epilogue.operand_stride : nullptr;
        make_row(
            row % height, [&](int64_t place) { return image + place * s_.input.row_stride(); },
            t.output + row * s_.output.row_stride(), operand, std::max<int64_t>(begin - row * count, 0),
            end - row * count);
      }
    });
  }

  // Makes one row of the output, or some of its tiles. source(i) gives the input's row i.
  template <class Source>
  void make_row(int64_t index, Source source, Real* target, const Real* operand = nullptr, size_t tile = 0,
                size_t tile_end = SIZE_MAX) const {
    const TapsInside inside(s_.window.rows, index);
    const Real* sources[DepthwiseRow::kMostTaps];
    for (int64_t i = 0; i < inside.count; ++i) sources[i] = source(inside.place + i * s_.window.rows.dilation);
    DepthwiseRow row = row_;
    row.sources = sources, row.source_count = inside.count, row.target = target;
    row.first_tap = (1 + inside.first * row.columns.taps) * kRealLanes;
    Epilogue rest = s_.epilogue;
    for (tile_end = std::min(tile_end, tiles_.size()); tile < tile_end; ++tile) {
      const auto& [make, column, width] = tiles_[tile];
      make(row, column);
      if (!rest.activation.kind && !rest.combine) continue;
      Real* made = target + column * row.target_stride;
      if (rest.combine) rest.operand = operand + column * rest.operand_stride;
      finish_pixels({made, row.target_stride, made, row.target_stride, width, row.channels}, rest);
    }
  }

 private:
  struct Tile {
    DepthwiseTile make;
    int64_t column, width;
  };

  KERNELS_SETUP static const Real* pack(ConvolutionWeights& w, int64_t step) {
    const int64_t channels = w.groups, lanes = std::min<int64_t>(channels, kRealLanes);
    return w.packed(ConvolutionWeights::Depthwise, divide_up(channels, kRealLanes) * step, [&](Real* to) {
      for (int64_t c = 0; c < channels; c += kRealLanes, to += step) {
        const int64_t first = std::min(c, channels - lanes);
        store(to, w.biases ? load(w.biases + first, static_cast<int>(lanes)) : Reals{});
        pack_matrix(w.values + first * w.taps, 1, w.taps, w.taps, lanes, to + kRealLanes);
      }
    });
  }

  // Wide tiles cover the columns that they can, and single pixels the rest.
  KERNELS_SETUP void plan_tiles() {
    const WindowAxis& axis = row_.columns;
    const DepthwiseTile* sliding = sliding_tiles(axis);
    const int64_t overhang = sliding ? axis.taps / 2 : 0, reach = (axis.taps - 1) * axis.dilation;
    const int64_t extent = std::max<int64_t>(axis.image + 2 * overhang - reach, 0);
    PlacesInside wide(overhang - axis.pad, axis.stride, axis.positions, extent);
    if (wide.count() < kNarrowestTile || row_.channels < kRealLanes) wide.end = wide.begin;
    for (int64_t column = 0; column < axis.positions; column += tiles_.back().width) {
      const int64_t left = column < wide.begin ? 0 : wide.end - column;
      if (sliding && left > 0) {
        const int64_t width = divide_up(left, divide_up(left, kWidestTile));
        tiles_.push_back({sliding[width - kNarrowestTile], column, width});
      } else {
        tiles_.push_back(left >= kPlainTile ? Tile{plain_tile<kPlainTile>, column, kPlainTile}
                                            : Tile{plain_tile<1>, column, 1});
      }
    }
  }

  static constexpr int kPlainTile = 8;

  ConvolutionSpec s_;
  DepthwiseRow row_{};
  std::vector<Tile> tiles_;
};

}  // namespace kernels::layers
