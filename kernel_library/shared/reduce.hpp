// Reduction over any set of axes, and the kernel that the Reduce operators share.
#pragma once

#include "parallel.hpp"
#include "sums.hpp"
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

  // Calls first(split, x, to) for the first pass, and later(split, from, to) for each other.
  template <class T, class Total, class First, class Later>
  void for_each_pass(const T* x, Total* y, First first, Later later) const {
    const auto result = [&](size_t i) {
      return i + 1 < passes_.size() ? reinterpret_cast<Total*>(partials_[i % 2]) : y;
    };
    first(passes_[0], x, result(0));
    for (size_t i = 1; i < passes_.size(); ++i) later(passes_[i], result(i - 1), result(i));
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

  // The first pass works in lanes of type `Lane`.
  template <class Lane, class T, class Total>
  void run(const mkb::Op& op, const T* x, Total* y) const {
    for_each_pass(
        x, y, [&](AxisSplit split, const T* from, Total* to) { run_pass<Term, Lane>(op, split, from, to); },
        [&](AxisSplit split, const Total* from, Total* to) { run_pass<Unchanged, Total>(op, split, from, to); });
  }

 private:
  static constexpr int64_t kStripWidth = 2048;

  template <class Each, class Lane, class T, class Total>
  __attribute__((noinline)) static void run_pass(const mkb::Op& op, AxisSplit split, const T* x, Total* y) {
    static constexpr Lane kStart = identity_of<Lane, Combine>();
    static constexpr bool kWidens = !std::is_same_v<Lane, Total>;  // Only a sum does.
    const int64_t length = split.length, inner = split.inner;
    if (inner != 1) {
      return parallel_strips(op, split, kStripWidth, 1, [=](int64_t outer, int64_t column, int64_t width) {
        const auto fold_rows = [=](int64_t first, int64_t end, Lane* totals) {
          fold_columns(x + (outer * length + first) * inner + column, end - first, inner, width, kStart, Combine{},
                       totals, Each{});
        };
        if constexpr (kWidens) {
          sum_in_bands<kStripWidth>(length, width, y + outer * inner + column, fold_rows);
        } else {
          fold_rows(0, length, y + outer * inner + column);
        }
      });
    }
    parallel_ranges(op, split.outer, length, [=](int64_t begin, int64_t end, int) {
      if (length <= kShortLength) {
        return fold_short_rows<Lane>(
            x + begin * length, end - begin, length, y + begin, [](ShortRows<T, Lane> rows) KERNELS_INLINE {
              Vector<Lane> total = splat(kStart);
              rows.for_each_column([&](int, Vector<Lane> values) { total = Combine{}(total, Each{}(values)); });
              if constexpr (kWidens) {
                return widen(total);
              } else {
                return total;
              }
            });
      }
      for (int64_t row = begin; row < end; ++row) {
        const T* from = x + row * length;
        if constexpr (kWidens) {
          y[row] = sum_of(length, [=](int64_t i, auto lanes) { return Each{}(load(from + i, lanes)); });
        } else {
          y[row] = fold_row(from, length, splat(kStart), Combine{}, Each{})[0];
        }
      }
    });
  }
};

// The one Term that can be too small for a half when its element is not.
struct Square {
  template <class V>
  V operator()(V x) const {
    return x * x;
  }
};

// The kernel of a Reduce operator. Finish(total, the number of terms) gives the result.
template <class Combine, class Term = Unchanged, Types Takes = kAnyType, class Finish = void>
class Reduce : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    reduction_ = {op.input(0).shape(), reduced_axes(op)};
    count_ = op.output(0).size();
    terms_ = std::max<int64_t>(op.input(0).size() / std::max<int64_t>(count_, 1), 1);
    if (kHalfPrecision && kRounds) totals_ = Scratch(1, count_);
  }

  void run(const mkb::Op& op) override {
    with_element_type<Takes>(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      const T* x = input<T>(op, 0);
      T* y = output<T>(op, 0);
      if constexpr (sizeof(T) == 2 && kRounds) {
        if (!try_in_halves(op, x)) reduction_.template run<float>(op, x, totals_[0]);
        finish(totals_[0], y);
      } else {
        reduction_.template run<T>(op, x, y);
        if constexpr (!std::is_void_v<Finish>) finish(y, y);
      }
    });
  }

 private:
  static constexpr bool kRounds = std::is_same_v<Combine, Sum> || std::is_same_v<Combine, Times>;

  // Returns whether the totals can be trusted. A product leaves a half's range too easily to be worth trying.
  template <class T>
  bool try_in_halves(const mkb::Op& op, const T* x) const {
    if constexpr (std::is_same_v<Combine, Sum>) {
      // The longer a sum, the less one differs from another, and the more its last digits matter.
      constexpr int64_t kMostTerms = 4096;
      if (terms_ > kMostTerms) return false;
      reduction_.template run<T>(op, x, totals_[0]);
      const float least = std::is_same_v<Term, Square> ? 0x1p-14f * terms_ : 0;
      const auto doubtful = [=](Floats total) { return ~((abs(total) >= least) & (abs(total) < kInfinity)); };
      return !any(fold_lanes(count_, Ints{}, Smallest{},
                             [&](int64_t i, auto lanes) { return doubtful(load(totals_[0] + i, lanes)); }));
    }
    return false;
  }

  template <class Total, class T>
  void finish(const Total* totals, T* y) const {
    [[maybe_unused]] const Total terms = terms_;
    for_each_vector(count_, [=](int64_t i, auto lanes) {
      Vector<Total> total = load(totals + i, lanes);
      if constexpr (!std::is_void_v<Finish>) total = Finish{}(total, terms);
      store_as(y + i, total, lanes);
    });
  }

  Reduction<Combine, Term> reduction_;
  int64_t count_ = 0, terms_ = 0;
  Scratch totals_;
};

}  // namespace kernels
