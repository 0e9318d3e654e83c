// A convolution as a product, whose rows are the output's pixels and whose depth runs over taps and then channels.
#pragma once

#include "convolution_weights.hpp"
#include "pixels.hpp"
#include "sharing.hpp"

namespace kernels::layers {

// Takes the panels a few at a time, so that they stay in the nearest cache while the rows go by, and the next arrive.
inline void multiply_by_panels(RowProduct product, int64_t rows, int64_t panel, int64_t panel_end) {
  constexpr int64_t kNearWeights = kFirstCacheBytes * 3 / 4 / sizeof(Real);
  const int64_t panel_size = product.right.depth * kPanelColumns, step = divide_up(kNearWeights, panel_size);
  // The steps of a long activation overlap better in a pass of their own than in a tile's few vectors.
  const Epilogue later =
      product.epilogue.activation.kind > Activation::Clamp ? std::exchange(product.epilogue, {}) : Epilogue{};
  for (int64_t next; panel < panel_end; panel = next) {
    next = panel_end - panel > step + 1 ? panel + step : panel_end;
    product.upcoming = next < panel_end ? product.right.panel(next) : nullptr;
    product.upcoming_size = std::min(step, panel_end - next) * panel_size;
    multiply(product, 0, rows, panel, next);
    if (!later.activation.kind) continue;
    const int64_t first = panel * kPanelColumns,
                  columns = std::min(next * kPanelColumns, product.right.columns) - first;
    Real* made = product.result + first;
    Epilogue e = later;
    if (e.combine) e.operand += first;
    finish_pixels({made, product.result_stride, made, product.result_stride, rows, columns}, e);
  }
}

// The weights of one group, as the right operand.
KERNELS_SETUP inline PackedMatrix direct_matrix(ConvolutionWeights& w, int64_t group = 0) {
  if (w.taps == 1 && w.groups == 1) return w.matrix();
  const int64_t depth = w.depth(), matrix = PackedMatrix::size(depth, w.outputs);
  const int64_t step = PackedMatrix::size(depth + 1, w.outputs);
  const Real* packed = w.packed(ConvolutionWeights::Direct, w.groups * step, [&](Real* to) {
    const Packing by_input(depth * kPanelColumns);
    for (int64_t g = 0; g < w.groups; ++g, to += step) {
      for (int64_t panel = 0; panel * kPanelColumns < w.outputs; ++panel) {
        Real* lines = to + panel * kPanelColumns * depth;
        const int64_t width = w.gather_panel(g, panel, by_input.data());
        for (int64_t tap = 0; tap < w.taps; ++tap, lines += w.inputs * width) {
          stage_pixels({by_input.data() + tap * width, w.taps * width, lines, width, w.inputs, width}, {});
        }
      }
      std::fill(to + matrix, to + step, Real(0));
      if (w.biases) std::copy_n(w.biases + g * w.outputs, w.outputs, to + matrix);
    }
  });
  return {packed + group * step, packed + group * step + matrix, depth, w.outputs};
}

class DirectConvolution {
 public:
  // The weights are packed by pack(), which must come before run().
  KERNELS_SETUP DirectConvolution(const ConvolutionSpec& spec, int threads) : s_(spec), threads_(threads) {
    const WindowAxis &down = s_.window.rows, &across = s_.window.columns;
    const int64_t channels = s_.weights->inputs, depth = s_.weights->depth();
    // A product covers one row of a wide image. Short rows would leave low bands, so their windows are copied out.
    reading_ = s_.window.is_pointwise() && !s_.changes_input()                  ? Reading::InPlace
               : s_.window.taps() > 1 && s_.output.width >= kFewestPixelsInARow ? Reading::PaddedRows
                                                                                : Reading::Windows;
    const int64_t per_pixel = reading_ == Reading::PaddedRows ? down.taps * across.stride * channels : depth;
    const bool many_weights = depth * s_.weights->outputs * sizeof(Real) > kNearBytes;
    const int64_t budget = (many_weights ? kFarBytes : kNearBytes) / sizeof(Real);
    block_ = std::max<int64_t>(budget / per_pixel / kBandRows, many_weights ? 8 : 4) * kBandRows;
    if (reading_ == Reading::PaddedRows) {
      block_ = std::min(block_ * 2, s_.output.width);
      span_ = (block_ - 1) * across.stride + (across.taps - 1) * across.dilation + 1;
      const int64_t joined = across.dilation == 1 ? across.taps : 1;
      for (int64_t tap = 0; tap < s_.window.taps(); tap += joined) {
        segments_.push_back(
            {(tap / across.taps * span_ + tap % across.taps * across.dilation) * channels, joined * channels});
      }
      staged_ = whole_lines(down.taps * span_ * channels);
    } else if (reading_ == Reading::Windows) {
      staged_ = whole_lines(std::min(block_, s_.output.pixels()) * depth);
    }
  }

  KERNELS_SETUP void pack() {
    for (int64_t g = matrices_.size(); g < s_.weights->groups; ++g) matrices_.push_back(direct_matrix(*s_.weights, g));
  }

  int64_t scratch() const { return threads_ * staged_; }

  void run(const mkb::Op& op, const ConvolutionTensors& t, Real* scratch) const {
    const ConvolutionWeights& w = *s_.weights;
    const int64_t pixels = s_.output.pixels(), panels = matrices_[0].panels();
    const int workers = worker_count(op, pixels * panels, w.groups * w.depth() * kPanelColumns / 8);
    // Threads that share out the pixels each read all the weights, and those that share the panels read all the input.
    const bool by_panel = pixels < kBandRows * workers || (2 * pixels < w.outputs && panels >= 4 * workers);
    share_product(op, workers, by_panel, pixels, panels, [&](const ProductShare& own) {
      for (int64_t pixel = own.row, count; pixel < own.row_end; pixel += count) {
        count = own.row_end - pixel;
        if (reading_ == Reading::PaddedRows) count = std::min(count, s_.output.width - pixel % s_.output.width);
        count = next_block(count, block_);
        for (int64_t group = 0; group < w.groups; ++group) {
          const RowProduct product = product_at(t, pixel, count, group, scratch + own.worker * staged_);
          multiply_by_panels(product, count, own.panel, own.panel_end);
        }
      }
    });
  }

 private:
  enum class Reading { InPlace, PaddedRows, Windows };
  static constexpr int64_t kFewestPixelsInARow = 4 * kBandRows;
  static constexpr size_t kNearBytes = kFirstCacheBytes / 2, kFarBytes = kSecondCacheBytes / 4;

  // Stages the input of `count` pixels where it must, and returns the product that makes them.
  RowProduct product_at(const ConvolutionTensors& t, int64_t pixel, int64_t count, int64_t group, Real* staged) const {
    const int64_t channels = s_.weights->inputs, column = group * s_.weights->outputs;
    RowProduct p;
    p.right = matrices_[group];
    p.result = t.output + pixel * s_.output.stride + column, p.result_stride = s_.output.stride;
    p.epilogue = s_.epilogue;
    if (p.epilogue.combine) p.epilogue.operand = t.operand + pixel * p.epilogue.operand_stride + column;
    const ConvolutionTensors own{t.input + group * channels, nullptr, nullptr,
                                 s_.gate_stride ? t.gate + group * channels : nullptr};
    p.left = staged;
    if (reading_ == Reading::InPlace) {
      p.left = own.input + pixel * s_.input.stride, p.left_stride = s_.input.stride;
    } else if (reading_ == Reading::PaddedRows) {
      stage_rows(own, pixel, count, staged);
      p.left_stride = s_.window.columns.stride * channels;
      p.segments = segments_.data(), p.segment_count = segments_.size();
    } else {
      stage_windows(own, pixel, count, staged);
      p.left_stride = p.right.depth;
    }
    return p;
  }

  // Stages `count` pixels, `step` apart, from the input's row under a tap of an output row. Padding becomes zeros.
  void stage_line(const ConvolutionTensors& t, int64_t item, int64_t row, int64_t tap, int64_t column, int64_t step,
                  int64_t count, Real* to, int64_t to_stride) const {
    const WindowAxis& down = s_.window.rows;
    const int64_t channels = s_.weights->inputs, place = row * down.stride + tap * down.dilation - down.pad;
    PlacesInside inside(column, step, count, s_.input.width);
    if (place < 0 || place >= down.image) inside.begin = inside.end = 0;
    for (int64_t i = 0; i < inside.begin; ++i) clear_pixels(to + i * to_stride, channels);
    for (int64_t i = inside.end; i < count; ++i) clear_pixels(to + i * to_stride, channels);
    if (inside.count() == 0) return;
    const int64_t first = (item * down.image + place) * s_.input.width + column + inside.begin * step;
    stage_pixels({t.input + first * s_.input.stride, step * s_.input.stride, to + inside.begin * to_stride, to_stride,
                  inside.count(), channels},
                 s_.input_activation, t.gate ? t.gate + item * s_.gate_stride : nullptr);
  }

  // Writes [row tap][span][channel], for pixels of one row.
  void stage_rows(const ConvolutionTensors& t, int64_t pixel, int64_t count, Real* to) const {
    const WindowAxis& across = s_.window.columns;
    const int64_t channels = s_.weights->inputs, row = pixel / s_.output.width;
    for (int64_t tap = 0; tap < s_.window.rows.taps; ++tap, to += span_ * channels) {
      stage_line(t, row / s_.output.height, row % s_.output.height, tap,
                 pixel % s_.output.width * across.stride - across.pad, 1, span_ - (block_ - count) * across.stride, to,
                 channels);
    }
  }

  // Writes [pixel][tap][channel].
  void stage_windows(const ConvolutionTensors& t, int64_t pixel, int64_t count, Real* to) const {
    const WindowAxis& across = s_.window.columns;
    const int64_t channels = s_.weights->inputs, depth = s_.weights->depth();
    for (int64_t run; count > 0; count -= run, pixel += run, to += run * depth) {
      const int64_t row = pixel / s_.output.width, column = pixel % s_.output.width;
      const int64_t item = row / s_.output.height, own_row = row % s_.output.height;
      run = std::min(count, s_.output.width - column);
      Real* line = to;
      for (int64_t down = 0; down < s_.window.rows.taps; ++down) {
        for (int64_t tap = 0; tap < across.taps; ++tap, line += channels) {
          stage_line(t, item, own_row, down, column * across.stride + tap * across.dilation - across.pad, across.stride,
                     run, line, depth);
        }
      }
    }
  }

  ConvolutionSpec s_;
  int threads_;
  Reading reading_;
  int64_t block_;     // The most pixels in one product.
  int64_t span_ = 0;  // The input's columns under a block.
  int64_t staged_ = 0;
  std::vector<Segment> segments_;
  std::vector<PackedMatrix> matrices_;
};

}  // namespace kernels::layers
