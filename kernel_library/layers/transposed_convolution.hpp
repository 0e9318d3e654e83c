// ConvTranspose on a channels-last image. The outputs whose coordinates leave the same remainders by the strides form a
// phase, which is an ordinary convolution with some of the taps. One convolution makes every phase, as more channels.
#pragma once

#include "convolution.hpp"

namespace kernels::layers {

// A window here is read from the output to the input, as read_window() reads that of a ConvTranspose.
class TransposedConvolution {
 public:
  // Phases with unequal numbers of taps would need zeros for weights, which turn an infinity into a NaN.
  static bool takes(const ImageWindow& window, int64_t groups) {
    const auto even = [](const WindowAxis& axis) { return axis.dilation == 1 && axis.taps % axis.stride == 0; };
    return groups == 1 && even(window.rows) && even(window.columns);
  }

  static int64_t phases(const ImageWindow& window) { return window.rows.stride * window.columns.stride; }

  // Turns ONNX's weights into those of the convolution, [phase and output][input][row][column], and returns their
  // shape. Each output channel is multiplied by its scale.
  KERNELS_SETUP static Shape deal(const ImageWindow& window, int64_t inputs, const std::vector<float>& scales,
                                  const Real* weights, Real* to) {
    const WindowAxis &down = window.rows, &across = window.columns;
    const int64_t outputs = scales.size();
    for (int64_t phase = 0; phase < phases(window); ++phase) {
      std::vector<int64_t> taps;  // The convolution meets them last to first.
      for (int64_t y = down.taps - down.stride + phase / across.stride; y >= 0; y -= down.stride) {
        for (int64_t x = across.taps - across.stride + phase % across.stride; x >= 0; x -= across.stride) {
          taps.push_back(y * across.taps + x);
        }
      }
      for (int64_t output = 0; output < outputs; ++output) {
        for (int64_t input = 0; input < inputs; ++input) {
          const Real* filter = weights + (input * outputs + output) * window.taps();
          for (const int64_t tap : taps) *to++ = filter[tap] * scales[output];
        }
      }
    }
    return {phases(window) * outputs, inputs, down.taps / down.stride, across.taps / across.stride};
  }

  // The spec's weights are those from deal(), with the bias repeated for each phase.
  KERNELS_SETUP TransposedConvolution(const mkb::Op& op, const ConvolutionSpec& spec)
      : s_(spec), of_phases_(phase_spec(spec)), convolution_(op, of_phases_) {}

  int64_t scratch() const { return phases_size() + convolution_.scratch(); }

  __attribute__((noinline)) void run(const mkb::Op& op, const ConvolutionTensors& t, Real* scratch) {
    convolution_.run(op, {t.input, scratch, nullptr, t.gate}, scratch + phases_size());
    const WindowAxis &down = s_.window.rows, &across = s_.window.columns;
    const Image &phases = of_phases_.output, &y = s_.output;
    parallel_ranges(op, y.pixels(), y.channels, [&](int64_t pixel, int64_t end, int) {
      for (int64_t count; pixel < end; pixel += count) {
        const int64_t row = pixel / y.width % y.height + down.pad % down.stride;
        const int64_t column = pixel % y.width + across.pad % across.stride;
        const int64_t place =
            (pixel / y.area() * phases.height + row / down.stride) * phases.width + column / across.stride;
        const int64_t phase = row % down.stride * across.stride + column % across.stride;
        count = std::min(end - pixel, y.width - pixel % y.width);
        if (down.stride > 1) count = std::min(count, across.stride - column % across.stride);
        Epilogue e = s_.epilogue;
        if (e.combine) e.operand = t.operand + pixel * e.operand_stride;
        finish_pixels({scratch + place * phases.stride + phase * y.channels, y.channels, t.output + pixel * y.stride,
                       y.stride, count, y.channels},
                      e);
      }
    });
  }

 private:
  KERNELS_SETUP static ConvolutionSpec phase_spec(ConvolutionSpec s) {
    const int64_t channels = phases(s.window) * s.output.channels;
    for (WindowAxis* axis : {&s.window.rows, &s.window.columns}) {
      const int64_t taps = axis->taps / axis->stride, first = axis->pad / axis->stride;
      const int64_t positions = divide_up(axis->image + axis->pad, axis->stride) - first;
      *axis = {axis->positions, positions, taps, 1, 1, taps - 1 - first, 0};
    }
    s.output = {s.output.batch, s.window.rows.positions, s.window.columns.positions, channels, channels};
    s.epilogue = {};
    return s;
  }

  int64_t phases_size() const { return whole_lines(of_phases_.output.pixels() * of_phases_.output.stride); }

  ConvolutionSpec s_, of_phases_;
  Convolution convolution_;
};

}  // namespace kernels::layers
