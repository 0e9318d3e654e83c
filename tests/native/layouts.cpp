// Adds two images. The number of channels chooses three different layouts, and from 98 on a mistake.
#include <mkb/row_major_host.hpp>

struct Sum : mkb::Kernel {
  static int64_t channels(const mkb::Op& op) { return op.input(0).shape()[1]; }
  static mkb::Tensor::Layout nth(const mkb::Op& op, int i) { return mkb::Tensor::Layout(1 + (channels(op) + i) % 4); }

  mkb::Tensor::Layout input_layout(const mkb::Op& op, int i) override {
    return i < 2 || channels(op) == 98 ? nth(op, i) : mkb::Tensor::Layout::RowMajor;
  }
  mkb::Tensor::Layout output_layout(const mkb::Op& op, int i) override {
    return i == 0 ? nth(op, 2) : mkb::Tensor::Layout::RowMajor;
  }

  static float& at(const mkb::Tensor& tensor, int64_t n, int64_t c, int64_t place) {
    const int64_t count = tensor.shape()[1];
    const int64_t lanes = std::array<int64_t, 5>{1, count, 4, 8, 16}[int(tensor.layout())];
    return tensor.data<float>()[((n * ((count + lanes - 1) / lanes) + c / lanes) * 15 + place) * lanes + c % lanes];
  }

  void run(const mkb::Op& op) override {
    const mkb::Tensor &x = op.input(0), &skip = op.input(1), &y = op.output(0);
    if (x.layout() != nth(op, 0) || skip.layout() != nth(op, 1) || y.layout() != nth(op, 2)) abort();
    for (int64_t n = 0; n < 2; ++n) {
      for (int64_t place = 0; place < 15; ++place) {
        for (int64_t c = 0; c < channels(op); ++c) at(y, n, c, place) = at(x, n, c, place) + at(skip, n, c, place);
        if (channels(op) == 21 && at(x, n, 23, place) != 0) abort();  // x is Packed4.
        if (channels(op) == 21) at(y, n, 31, place) = 7;              // y is Packed16.
      }
    }
    if (channels(op) == 99) at(y, 2, 0, 0) = 0;
    std::copy_n(op.input(2).data<float>(), 2, op.output(1).data<float>());
  }
};

// Is to Sum what MNN is to a kernel.
struct Converted : mkb::Kernel {
  void prepare(const mkb::Op& op) override { inner.prepare(op); }
  void run(const mkb::Op& op) override { inner.run(op); }

  mkb::RowMajorKernel inner{new Sum};
};

MKB_KERNEL(Sum)
