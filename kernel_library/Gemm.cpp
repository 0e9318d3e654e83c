#include "shared/contraction.hpp"

namespace kernels {

class Gemm : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const Shape &a = op.input(0).shape(), &b = op.input(1).shape(), &y = op.output(0).shape();
    const bool transpose_a = flag(op, "transA"), transpose_b = flag(op, "transB");
    require(a.size() == 2 && b.size() == 2, "A and B must be matrices");
    const int64_t rows = y[0], columns = y[1], depth = a[transpose_a ? 0 : 1];
    require(b[transpose_b ? 1 : 0] == depth, "the inner extents of A and B differ");
    alpha_ = op.attr<float>("alpha", 1);
    beta_ = op.attr<float>("beta", 1);
    adds_c_ = op.has_input(2) && beta_ != 0;
    const Shape c = adds_c_ ? broadcast_strides(op.input(2).shape(), y) : Shape(2);
    const std::vector<Loop> kept{{rows, transpose_a ? 1 : depth, 0, c[0]}, {columns, 0, transpose_b ? depth : 1, c[1]}};
    const std::vector<Loop> summed{{depth, transpose_a ? rows : 1, transpose_b ? 1 : columns}};
    product_ = std::make_unique<Contraction>(op, kept, summed, constant_floats(op, 0), constant_floats(op, 1));
  }

  void run(const mkb::Op& op) override {
    with_element_type(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      const T* c = adds_c_ ? input<T>(op, 2) : nullptr;
      product_->run<T>(op, {input<T>(op, 0), input<T>(op, 1), output<T>(op, 0), c, alpha_, beta_});
    });
  }

 private:
  float alpha_ = 1, beta_ = 1;
  bool adds_c_ = false;
  std::unique_ptr<Contraction> product_;
};

}  // namespace kernels

MKB_KERNEL(kernels::Gemm)
