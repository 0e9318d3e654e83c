// DequantizeLinear of the input, the weights and the bias -> Conv -> QuantizeLinear
#define KERNELS_NARROW
#include "quantized/byte_convolution.hpp"
#include "quantized/byte_stencil.hpp"

namespace kernels {

class QuantizedConv : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const GraphNode& conv = writer(op, writer(op, result_name(op), "QuantizeLinear").inputs[0], "Conv");
    const QdqLayer layer = read_qdq(op, conv, 0, conv.has_input(2) ? conv.inputs[2] : "");
    input_ = layer.input;
    const Shape &x = op.input(input_).shape(), &w = weight_shape(op, conv), &y = op.output(0).shape();
    Window window = read_window(conv, spatial(x), spatial(y), spatial(w));
    require(window.size() <= 2, "this kernel takes one or two spatial axes");
    if (window.size() == 1) window.insert(window.begin(), WindowAxis{1, 1, 1, 1, 1, 0, 0});
    const int64_t groups = conv.attr<int64_t>("group", 1);
    require(groups > 0 && x[1] == w[1] * groups && w[0] % groups == 0, "the channels do not agree with `group`");
    const ConvolutionShape shape{window, x[0], groups, w[1], w[0] / groups};
    if (ByteStencil::suits(shape)) {
      stencil_ = std::make_unique<ByteStencil>(op, shape, layer);
    } else {
      product_ = std::make_unique<ByteConvolution>(op, shape, layer);
    }
  }

  void run(const mkb::Op& op) override {
    const int8_t* x = op.input(input_).data<int8_t>();
    int8_t* y = op.output(0).data<int8_t>();
    stencil_ ? stencil_->run(op, x, y) : product_->run(op, x, y);
  }

 private:
  int input_ = 0;
  std::unique_ptr<ByteStencil> stencil_;
  std::unique_ptr<ByteConvolution> product_;
};

}  // namespace kernels

MKB_KERNEL(kernels::QuantizedConv)
