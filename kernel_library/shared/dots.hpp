// Products too thin for tiles, in which each element of the result is a dot product of its own. Nothing is packed.
#pragma once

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
      if constexpr (std::is_same_v<T, float>) {
        if (dense_) at = run_fours(o, begin, end);
      }
      for (; at < end; ++at) {
        T sum = 0;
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
  // Four at a time, which hides the latency of each and lets them share the sum across lanes. Returns where it stopped.
  int64_t run_fours(const Operands& o, int64_t begin, int64_t end) const {
    const int64_t depth = a_steps_.size();
    for (int64_t at = begin; at < end; at += 4) {
      const float *a[4], *b[4];
      for (int i = 0; i < 4; ++i)
        a[i] = o.a + a_[std::min(at + i, end - 1)], b[i] = o.b + b_[std::min(at + i, end - 1)];
      Quad sums[4] = {};
      int64_t k = 0;
      if (depth >= 2 * kLanes) {
        Floats wide[4] = {};
        for (; k + kLanes <= depth; k += kLanes) {
          for (int i = 0; i < 4; ++i) wide[i] = mul_add(load(a[i] + k), load(b[i] + k), wide[i]);
        }
        for (int i = 0; i < 4; ++i) sums[i] = fold_to_quad(wide[i]);
      }
      for (; k + 4 <= depth; k += 4) {
        for (int i = 0; i < 4; ++i) sums[i] += load<4>(a[i] + k) * load<4>(b[i] + k);
      }
      Quad totals = add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]));
      for (; k < depth; ++k)
        totals += Quad{a[0][k], a[1][k], a[2][k], a[3][k]} * Quad{b[0][k], b[1][k], b[2][k], b[3][k]};
      if (at + 4 <= end) {
        store<4>(o.c + at, totals);
      } else {
        for (int i = 0; at + i < end; ++i) o.c[at + i] = totals[i];
      }
    }
    return end;
  }

  static Quad fold_to_quad(Floats v) {
    const Quad low = __builtin_shufflevector(v, v, 0, 1, 2, 3);
    return kLanes == 4 ? low : low + __builtin_shufflevector(v, v, kLanes - 4, kLanes - 3, kLanes - 2, kLanes - 1);
  }

  static Quad add_pairs(Quad x, Quad y) {
    return __builtin_shufflevector(x, y, 0, 2, 4, 6) + __builtin_shufflevector(x, y, 1, 3, 5, 7);
  }

  Offsets a_steps_, b_steps_;
  bool dense_;
  Offsets a_, b_, addend_;  // For each element of the result.
};

}  // namespace kernels
