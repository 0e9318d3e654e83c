#include "shared/convolution.hpp"
#include "shared/tensors.hpp"

namespace kernels {

class Conv : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const Shape &x = op.input(0).shape(), &w = op.input(1).shape(), &y = op.output(0).shape();
    const Window window = read_window(op, spatial(x), spatial(y), spatial(w));
    const int64_t groups = op.attr<int64_t>("group", 1);
    require(groups > 0 && x[1] == w[1] * groups && w[0] % groups == 0, "the channels do not agree with `group`");
    require(!op.has_input(2) || op.input(2).size() == w[0], "B needs one value for each output channel");
    const ConvolutionShape shape{window, x[0], groups, w[1], w[0] / groups};
    convolution_ = std::make_unique<Convolution>(op, shape, op.input(1).is_constant() ? input(op, 1) : nullptr);
  }

  void run(const mkb::Op& op) override {
    convolution_->run(op, {input(op, 0), input(op, 1), input(op, 2), output(op, 0)});
  }

 private:
  std::unique_ptr<Convolution> convolution_;
};

}  // namespace kernels

MKB_KERNEL(kernels::Conv)
