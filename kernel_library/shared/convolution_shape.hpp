// The sizes of a convolution, and what every method of computing one offers.
#pragma once

#include "simd.hpp"
#include "window.hpp"

namespace kernels {

struct ConvolutionShape {
  Window window;
  int64_t batch, groups;
  int64_t inputs, outputs;  // Channels of one group.
  bool careful = false;     // Whether the tolerance has room only for short sums, and not for Winograd's method.

  int64_t items() const { return batch * groups; }
  int64_t image() const { return volume(window, &WindowAxis::image); }
  int64_t positions() const { return volume(window, &WindowAxis::positions); }
  int64_t taps() const { return volume(window, &WindowAxis::taps); }
  int64_t depth() const { return inputs * taps(); }  // Weights of one output channel.
};

// All in ONNX's layouts. The bias may be null.
struct ConvolutionData {
  const Real *x, *weights, *bias;
  Real* y;
};

struct ConvolutionMethod {
  virtual ~ConvolutionMethod() = default;

  // Returns false if this input must be computed another way.
  virtual bool run(const mkb::Op& op, const ConvolutionData& data) = 0;
};

}  // namespace kernels
