// Conv on a channels-last image with one or two axes: any window, any groups, and an epilogue.
//
//   ConvolutionWeights weights(w, bias, w_shape, groups);  // Once. It keeps what has been packed.
//   Convolution layer(op, {&weights, read_window(...), input, output, epilogue});  // For each shape.
//   layer.run(op, {x, y, residual}, scratch);
#pragma once

#include "depthwise.hpp"
#include "direct_convolution.hpp"
#include "linear.hpp"
#include "winograd.hpp"

namespace kernels::layers {

KERNELS_SETUP inline const ConvolutionSpec& checked(const ConvolutionSpec& s) {
  const ConvolutionWeights& w = *s.weights;
  require(
      s.input.channels == w.groups * w.inputs && s.output.channels == w.groups * w.outputs && s.window.taps() == w.taps,
      "a convolution's weights do not match its channels or its window");
  require(s.input.height == s.window.rows.image && s.input.width == s.window.columns.image &&
              s.output.height == s.window.rows.positions && s.output.width == s.window.columns.positions &&
              s.input.batch == s.output.batch,
          "a convolution's window does not match its images");
  return s;
}

inline bool is_plain_product(const ConvolutionSpec& s) {
  return s.window.is_pointwise() && s.weights->groups == 1 && !s.changes_input();
}

inline bool suits_strassen(const ConvolutionSpec& s) {
  return is_plain_product(s) && StrassenBlock::suits(s.output.pixels(), s.weights->inputs, s.weights->outputs);
}

class Convolution {
 public:
  KERNELS_SETUP Convolution(const mkb::Op& op, const ConvolutionSpec& spec) : given_(checked(spec)) {
    if (spec.output.pixels() == 0) return;
    if (suits_strassen(spec)) {
      linear_.emplace(op, spec.weights->matrix(), spec.output.pixels());
      return;
    }
    ConvolutionSpec plain = spec;
    plain.input.stride = spec.input.channels, plain.input_activation = {}, plain.gate_stride = 0;
    // Depthwise layers, and Winograd's method on two axes, read the input in place. So it is changed beforehand.
    const bool in_place = DepthwiseConvolution::takes(plain) || (!choose_winograd(spec) && choose_winograd(plain));
    if (spec.changes_input() && in_place) changed_ = whole_lines(spec.input.pixels() * spec.input.channels);
    const ConvolutionSpec& s = changed_ ? plain : spec;
    if (DepthwiseConvolution::takes(s)) {
      depthwise_.emplace(s);
      return;
    }
    direct_.emplace(s, op.threads());
    if (const auto tiles = choose_winograd(s)) {
      winograd_.emplace(s, *tiles, op.threads());
    } else {
      direct_->pack();
    }
  }

  int64_t scratch() const {
    if (linear_) return linear_->scratch();
    return changed_ + std::max(direct_ ? direct_->scratch() : 0, winograd_ ? winograd_->scratch() : 0);
  }

  __attribute__((noinline)) void run(const mkb::Op& op, ConvolutionTensors tensors, Real* scratch) {
    if (linear_) {
      Epilogue epilogue = given_.epilogue;
      epilogue.operand = tensors.operand;
      return linear_->run(op, tensors.input, given_.input.stride, tensors.output, given_.output.stride, epilogue,
                          scratch);
    }
    if (changed_) {
      change_input(op, tensors, scratch);
      tensors.input = scratch, scratch += changed_;
    }
    if (depthwise_) return depthwise_->run(op, tensors);
    if (winograd_) {
      if (winograd_->run(op, tensors, scratch)) return;
      direct_->pack();
    }
    if (direct_) direct_->run(op, tensors, scratch);
  }

 private:
  void change_input(const mkb::Op& op, const ConvolutionTensors& t, Real* to) const {
    const Image& x = given_.input;
    parallel_items(op, x.batch * x.height, x.width * x.channels, [&](int64_t row, int) {
      stage_pixels(
          {t.input + row * x.row_stride(), x.stride, to + row * x.width * x.channels, x.channels, x.width, x.channels},
          given_.input_activation, given_.gate_stride ? t.gate + row / x.height * given_.gate_stride : nullptr);
    });
  }

  ConvolutionSpec given_;
  int64_t changed_ = 0;  // The size of the changed input, where a pass of its own makes that.
  std::optional<Linear> linear_;
  std::optional<DepthwiseConvolution> depthwise_;
  std::optional<DirectConvolution> direct_;
  std::optional<WinogradConvolution> winograd_;
};

}  // namespace kernels::layers
