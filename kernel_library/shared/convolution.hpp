// Picks the method that suits a convolution's shape.
#pragma once

#include "direct_convolution.hpp"
#include "stencil.hpp"
#include "winograd.hpp"

namespace kernels {

class Convolution {
 public:
  // Of the better of the two methods for many output channels, with constant weights.
  KERNELS_SETUP static double cost(const ConvolutionShape& s) {
    return std::min(plan_winograd(s).cost, DirectConvolution::cost(s));
  }

  // `constant_weights` may be null.
  KERNELS_SETUP Convolution(const mkb::Op& op, const ConvolutionShape& s, const Real* constant_weights) : shape_(s) {
    // Packing a value costs about as much as using it four times. A stencil gives each thread whole items, though.
    if (s.outputs <= 4 && s.items() >= op.threads() && s.depth() <= kLongestSum) {
      method_.reset(new StencilConvolution(op, s));
      return;
    }
    // Winograd's weights take more memory and its results more error, so a slight gain is not worth it.
    const WinogradPlan plan = plan_winograd(s);
    if (constant_weights && plan.cost < 0.9 * DirectConvolution::cost(s)) {
      method_.reset(new WinogradConvolution(op, s, plan, constant_weights));
    } else {
      method_.reset(new DirectConvolution(op, s, constant_weights));
    }
  }

  void run(const mkb::Op& op, const ConvolutionData& data) {
    if (method_->run(op, data)) return;
    if (!fallback_) fallback_.reset(new DirectConvolution(op, shape_, nullptr));
    fallback_->run(op, data);
  }

 private:
  ConvolutionShape shape_;
  std::unique_ptr<ConvolutionMethod> method_, fallback_;
};

}  // namespace kernels
