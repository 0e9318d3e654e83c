// Products too thin for tiles, in which each element of the result is a dot product of its own. Nothing is packed.
#pragma once

#include "four_dots.hpp"
#include "product.hpp"

namespace kernels {

class Dots {
 public:
  // The result must be dense as a whole.
  KERNELS_SETUP explicit Dots(const ProductLayout& l)
      : a_steps_(l.a.columns),
        b_steps_(l.b.rows),
        dense_(is_dense(a_steps_) && is_dense(b_steps_)),
        a_(l.items() * l.rows() * l.columns()),
        b_(a_.size()),
        addend_(a_.size()) {
    for (int64_t item = 0; item < l.items(); ++item) {
      for (int64_t i = 0; i < l.rows(); ++i) {
        for (int64_t j = 0; j < l.columns(); ++j) {
          const int64_t at = l.c.items[item] + l.c.rows[i] + l.c.columns[j];
          a_[at] = l.a.items[item] + l.a.rows[i];
          b_[at] = l.b.items[item] + l.b.columns[j];
          addend_[at] = l.addend.items[item] + l.addend.rows[i] + l.addend.columns[j];
        }
      }
    }
  }

  template <class T>
  void run(const mkb::Op& op, const OperandsOf<T>& o) const {
    parallel_ranges(op, a_.size(), 2 * a_steps_.size() + 2, [&](int64_t begin, int64_t end, int) {
      int64_t at = begin;
      if constexpr (std::is_same_v<T, Real>) {
        if (dense_) at = run_fours(o, begin, end);
      }
      for (; at < end; ++at) {
        WideOf<T> sum = 0;
        for (size_t k = 0; k < a_steps_.size(); ++k) sum += o.a[a_[at] + a_steps_[k]] * o.b[b_[at] + b_steps_[k]];
        o.c[at] = sum;
      }
      if (o.alpha == 1 && !o.addend) return;
      using Factor = std::conditional_t<std::is_integral_v<T>, double, float>;  // Holds every T exactly.
      for (at = begin; at < end; ++at) {
        o.c[at] = Factor{o.alpha} * o.c[at] + (o.addend ? Factor{o.beta} * o.addend[addend_[at]] : 0);
      }
    });
  }

 private:
  // Returns where it stopped.
  int64_t run_fours(const Operands& o, int64_t at, int64_t end) const {
    const int64_t depth = a_steps_.size();
    const int32_t *a_at = a_.data(), *b_at = b_.data();
    for (; at + 4 <= end; at += 4) {
      const Real *a[4], *b[4];
      for (int i = 0; i < 4; ++i) a[i] = o.a + a_at[at + i], b[i] = o.b + b_at[at + i];
      store_quad(o.c + at, depth == 4 ? four_dots(a, b, 4) : four_dots(a, b, depth));
    }
    for (; at < end && depth >= kRealLanes; ++at) {
      const Real *a = o.a + a_at[at], *b = o.b + b_at[at];
      const int64_t part = depth / 4;
      const Quad parts =
          four_dots({a, a + part, a + 2 * part, a + 3 * part}, {b, b + part, b + 2 * part, b + 3 * part}, part);
      o.c[at] = std::inner_product(a + 4 * part, a + depth, b + 4 * part, parts[0] + parts[1] + parts[2] + parts[3]);
    }
    return at;
  }

  Offsets a_steps_, b_steps_;
  bool dense_;
  Offsets a_, b_, addend_;  // For each element of the result.
};

}  // namespace kernels
