#include "shared/contraction.hpp"

namespace kernels {

class MatMul : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    Shape a = op.input(0).shape(), b = op.input(1).shape();
    require(!a.empty() && !b.empty(), "MatMul does not take scalars");
    // A vector is one row on the left, and one column on the right.
    if (a.size() == 1) a.insert(a.begin(), 1);
    if (b.size() == 1) b.push_back(1);
    const int64_t rows = a[a.size() - 2], depth = a.back(), columns = b.back();
    require(b[b.size() - 2] == depth, "the inner extents of A and B differ");
    a.resize(a.size() - 2);
    b.resize(b.size() - 2);
    Shape batch = op.output(0).shape();
    batch.resize(std::max(a.size(), b.size()));
    const Shape a_items = broadcast_strides(a, batch), b_items = broadcast_strides(b, batch);
    std::vector<Loop> kept(batch.size() + 2);
    for (size_t i = 0; i < batch.size(); ++i)
      kept[i] = {batch[i], a_items[i] * rows * depth, b_items[i] * depth * columns};
    kept[batch.size()] = {rows, depth, 0};
    kept.back() = {columns, 0, 1};
    const std::vector<Loop> summed{{depth, 1, columns}};
    product_ = std::make_unique<Contraction>(op, kept, summed, constant_floats(op, 0), constant_floats(op, 1));
  }

  void run(const mkb::Op& op) override {
    with_element_type(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      product_->run<T>(op, {input<T>(op, 0), input<T>(op, 1), output<T>(op, 0)});
    });
  }

 private:
  std::unique_ptr<Contraction> product_;
};

}  // namespace kernels

MKB_KERNEL(kernels::MatMul)
