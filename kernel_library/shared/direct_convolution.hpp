// Convolution as a matrix product of the weights and the image's windows. No matrix of windows is ever built: the
// product finds tap k of position p at taps[k] + positions[p].
#pragma once

#include "convolution_shape.hpp"
#include "product.hpp"
#include "staging.hpp"

namespace kernels {

class DirectConvolution : public ConvolutionMethod {
 public:
  // In multiply-adds of one lane, for one item.
  KERNELS_SETUP static double cost(const ConvolutionShape& s) {
    return std::min(cost_along_positions(s), cost_along_channels(s));
  }

  // `constant_weights` may be null.
  KERNELS_SETUP DirectConvolution(const mkb::Op& op, const ConvolutionShape& s, const Real* constant_weights)
      : along_channels_(constant_weights && cost_along_channels(s) < cost_along_positions(s)),
        channels_(s.items() * s.inputs),
        image_(s.image()) {
    const int64_t positions = s.positions(), depth = s.depth();
    const auto for_each_group = [&](int64_t step) { return spaced(s.batch, 0, spaced(s.groups, step)); };
    ProductLayout layout{{for_each_group(s.outputs * depth), spaced(s.outputs, depth), spaced(depth, 1)},
                         lay_out_windows(s),
                         {spaced(s.items(), s.outputs * positions), spaced(s.outputs, positions), spaced(positions, 1)},
                         {for_each_group(s.outputs), spaced(s.outputs, 1), spaced(positions, 0)}};
    if (s.careful) layout.longest_sum /= 4;
    if (along_channels_) layout.transpose();
    product_ = std::make_unique<Product>(op, layout);
    if (along_channels_) product_->keep_right(op, constant_weights);
  }

  bool run(const mkb::Op& op, const ConvolutionData& data) override {
    const Real* x = data.x;
    if (staging_) {
      parallel_items(op, channels_, image_, [&](int64_t c, int) { staging_->stage(data.x + c * image_, staged_[c]); });
      x = staged_[0];
    }
    product_->run(op, {along_channels_ ? x : data.weights, along_channels_ ? data.weights : x, data.y, data.bias});
    return true;
  }

 private:
  // With a position in each lane, the windows must be packed, and a small image leaves lanes idle.
  static double cost_along_positions(const ConvolutionShape& s) {
    return static_cast<double>(round_up(s.positions(), kPanelWidth / 2)) * (s.outputs + 6) * s.depth();
  }

  // With an output channel in each lane, the windows are read in place, but the result must be transposed.
  static double cost_along_channels(const ConvolutionShape& s) {
    const double waiting = s.inputs * s.image() > 256 * 1024 ? 1.25 : 1;  // For an image too large for the cache.
    return waiting * round_up(s.outputs, kPanelWidth / 2) * s.positions() * (s.depth() + 12);
  }

  KERNELS_SETUP Layout lay_out_windows(const ConvolutionShape& s) {
    Layout l;
    int64_t channel = 1;
    bool in_place = along_channels_ || s.window.back().stride == 1;
    for (const WindowAxis& axis : s.window) in_place = in_place && axis.pad == 0 && axis.reach() <= axis.image;
    if (in_place) {
      for (auto axis = s.window.rbegin(); axis != s.window.rend(); channel *= axis->image, ++axis) {
        l.rows = spaced(axis->taps, axis->dilation * channel, l.rows);
        l.columns = spaced(axis->positions, axis->stride * channel, l.columns);
      }
    } else {
      staging_ = std::make_unique<Staging>(s.window);
      staged_ = RealScratch(channels_, odd_lines(staging_->size()));
      channel = staged_.step();
      l.rows = staging_->taps();
      l.columns = spaced(s.positions(), 0);
      const int64_t width = s.window.back().positions;
      for (int64_t i = 0; i < s.positions(); ++i) l.columns[i] = staging_->rows()[i / width] + i % width;
    }
    l.rows = spaced(s.inputs, channel, l.rows);
    l.items = spaced(s.items(), s.inputs * channel);
    return l;
  }

  bool along_channels_;  // What the lanes of a vector run along.
  int64_t channels_, image_;
  std::unique_ptr<Staging> staging_;  // Null where the image can be read as it is.
  RealScratch staged_;
  std::unique_ptr<Product> product_;
};

}  // namespace kernels
