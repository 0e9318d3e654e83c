// Reduction over any set of axes, and the kernel that the Reduce operators share.
#pragma once

#include "fold.hpp"
#include "parallel.hpp"
#include "tensors.hpp"

namespace kernels {

// Which axes a Reduce operator reduces.
KERNELS_SETUP inline std::vector<bool> reduced_axes(const mkb::Op& op) {
  const Shape& shape = op.input(0).shape();
  const Shape axes = constant_integers(op, 1, op.attr<Shape>("axes", {}));  // Before opset 18 they were an attribute.
  std::vector<bool> reduced(shape.size(), axes.empty() && !flag(op, "noop_with_empty_axes"));
  for (int64_t axis : axes) reduced[resolve_axis(axis, shape)] = true;
  return reduced;
}

// Takes any set of axes one run of neighbours at a time, starting with the innermost.
class ReductionPasses {
 public:
  ReductionPasses() = default;

  KERNELS_SETUP ReductionPasses(const Shape& shape, const std::vector<bool>& reduced) {
    int64_t inner = 1;
    for (size_t axis = shape.size(); axis > 0;) {
      int64_t length = 1;
      for (; axis > 0 && (reduced[axis - 1] || shape[axis - 1] == 1); --axis) length *= shape[axis - 1];
      if (length != 1) add_passes({volume(shape, 0, axis), length, inner});
      if (axis > 0) inner *= shape[--axis];
    }
    if (passes_.empty()) passes_.push_back({1, 1, inner});
    // Passes only shrink the data, so two buffers can take turns.
    if (passes_.size() > 1) partials_ = Scratch(2, passes_[0].outer * passes_[0].inner);
  }

  // Calls fn(split, from, to) for each pass. Only the first has `x` as its source.
  template <class T, class Fn>
  void for_each_pass(const T* x, T* y, Fn fn) const {
    for (size_t i = 0; i < passes_.size(); ++i) {
      T* result = i + 1 < passes_.size() ? reinterpret_cast<T*>(partials_[i % 2]) : y;
      fn(passes_[i], x, result);
      x = result;
    }
  }

 private:
  static constexpr int64_t kLongAxis = 16384, kMaxPieces = 64;

  // A long axis is first reduced in pieces, which gives threads something to share and rounds less.
  void add_passes(AxisSplit split) {
    int64_t pieces = split.length >= kLongAxis ? kMaxPieces : 1;
    while (split.length % pieces != 0) --pieces;
    passes_.push_back({split.outer * pieces, split.length / pieces, split.inner});
    if (pieces > 1) passes_.push_back({split.outer, pieces, split.inner});
  }

  std::vector<AxisSplit> passes_;
  Scratch partials_;
};

// Combines Term of each element.
template <class Combine, class Term = Unchanged>
class Reduction : public ReductionPasses {
 public:
  using ReductionPasses::ReductionPasses;

  template <class T>
  void run(const mkb::Op& op, const T* x, T* y) const {
    for_each_pass(x, y, [&](AxisSplit split, const T* from, T* to) {
      from == x ? run_pass<Term>(op, split, from, to) : run_pass<Unchanged>(op, split, from, to);
    });
  }

 private:
  static constexpr int64_t kStripWidth = 2048;

  template <class Each, class T>
  __attribute__((noinline)) static void run_pass(const mkb::Op& op, AxisSplit split, const T* x, T* y) {
    static constexpr T kStart = identity_of<T, Combine>();
    const int64_t length = split.length, inner = split.inner;
    if (inner != 1) {
      return parallel_strips(op, split, kStripWidth, 1, [=](int64_t outer, int64_t column, int64_t width) {
        fold_columns(x + outer * length * inner + column, length, inner, width, kStart, Combine{},
                     y + outer * inner + column, Each{});
      });
    }
    parallel_ranges(op, split.outer, length, [=](int64_t begin, int64_t end, int) {
      if (length <= kShortLength) {
        return fold_short_rows(x + begin * length, end - begin, length, y + begin, [](ShortRows<T> rows) {
          Vector<T> total = splat(kStart);
          rows.for_each_column([&](int, Vector<T> values) { total = Combine{}(total, Each{}(values)); });
          return total;
        });
      }
      for (int64_t row = begin; row < end; ++row) {
        y[row] = fold_row(x + row * length, length, splat(kStart), Combine{}, Each{})[0];
      }
    });
  }
};

// A Reduce operator that needs nothing done to its totals, and the base of those that do.
template <class Combine, class Term = Unchanged, Types Takes = kAnyType>
class Reduce : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override { reduction_ = {op.input(0).shape(), reduced_axes(op)}; }

  void run(const mkb::Op& op) override {
    with_element_type<Takes>(op.input(0), [&](auto zero) {
      reduction_.run(op, input<decltype(zero)>(op, 0), output<decltype(zero)>(op, 0));
    });
  }

 private:
  Reduction<Combine, Term> reduction_;
};

}  // namespace kernels
