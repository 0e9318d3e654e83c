// A sum of products of two tensors, given as a nest of loops. MatMul, Gemm and Einsum differ only in their loops.
#pragma once

#include "dots.hpp"
#include "tensors.hpp"

namespace kernels {

// One loop, and how far each of its steps moves in the operands: 0 in one that does not have the axis.
struct Loop {
  int64_t extent, a, b, addend = 0;
};

class Contraction {
 public:
  // `kept` are the axes of the dense result, and `summed` the others. Both start with the outermost.
  // An operand that is constant and of floats may be given here, to be packed once.
  KERNELS_SETUP Contraction(const mkb::Op& op, std::vector<Loop> kept, std::vector<Loop> summed, const Real* constant_a,
                            const Real* constant_b) {
    // Vectors run along the result's last axis, so the operand that has it must be on the right.
    for (const Loop& loop : kept) swapped_ = loop.extent == 1 ? swapped_ : loop.b == 0;
    if (swapped_) {
      for (Loop& loop : kept) std::swap(loop.a, loop.b);
      for (Loop& loop : summed) std::swap(loop.a, loop.b);
      constant_b = constant_a;
    }
    const ProductLayout l = lay_out(kept, summed);
    const bool dense_depth = is_dense(l.a.columns) && is_dense(l.b.rows);
    const bool thin = l.columns() == 1 || (l.rows() == 1 && dense_depth && !constant_b);
    if (!holds_floats(op.output(0)) || thin || l.rows() * l.columns() * l.depth() < kFewestMulAdds) {
      dots_ = std::make_unique<Dots>(l);
      return;
    }
    product_ = std::make_unique<Product>(op, l);
    if (constant_b) product_->keep_right(op, constant_b);
  }

  template <class T>
  void run(const mkb::Op& op, OperandsOf<T> operands) const {
    if (swapped_) std::swap(operands.a, operands.b);
    if constexpr (std::is_same_v<T, Real>) {
      if (product_) return product_->run(op, operands);
    }
    dots_->run(op, operands);
  }

 private:
  static constexpr int64_t kFewestMulAdds = 128;  // Of one item. Fewer take less time than setting up a tile.

  KERNELS_SETUP static ProductLayout lay_out(const std::vector<Loop>& kept, const std::vector<Loop>& summed) {
    ProductLayout l;
    const auto extend = [](Offsets& offsets, const Loop& loop, int64_t step) {
      offsets = spaced(loop.extent, step, offsets);
    };
    int64_t c = 1;
    for (auto loop = kept.rbegin(); loop != kept.rend(); c *= loop->extent, ++loop) {
      const bool column = loop->a == 0 && l.columns() == c;
      const auto part = column ? &Layout::columns : loop->b == 0 ? &Layout::rows : &Layout::items;
      if (part != &Layout::columns) extend(l.a.*part, *loop, loop->a);
      if (part != &Layout::rows) extend(l.b.*part, *loop, loop->b);
      extend(l.c.*part, *loop, c);
      extend(l.addend.*part, *loop, loop->addend);
    }
    for (auto loop = summed.rbegin(); loop != summed.rend(); ++loop) {
      extend(l.a.columns, *loop, loop->a);
      extend(l.b.rows, *loop, loop->b);
    }
    return l;
  }

  bool swapped_ = false;
  std::unique_ptr<Product> product_;
  std::unique_ptr<Dots> dots_;
};

// An input's data if it is constant and of floats, and otherwise null.
inline const Real* constant_floats(const mkb::Op& op, int index) {
  const mkb::Tensor& tensor = op.input(index);
  return tensor.is_constant() && holds_floats(tensor) ? tensor.data<Real>() : nullptr;
}

}  // namespace kernels
