// Rotary position embeddings, in the form that pairs each element with the one half a row further on.
#pragma once

#include "../shared/parallel.hpp"
#include "../shared/simd.hpp"
#include "heads.hpp"

namespace kernels::layers {

// y = x * cos + concat(-x[depth / 2:], x[:depth / 2]) * sin, for tensors [batch, heads, length, depth].
struct RotaryShape {
  int64_t batch = 1, heads = 1, length = 0, depth = 0;
  HeadStrides x, cos, sin, y;  // Columns must be dense.
};

class Rotary {
 public:
  Rotary() = default;

  Rotary(const mkb::Op&, const RotaryShape& shape) : shape_(shape) {
    require(shape.depth % 2 == 0, "a rotary embedding needs an even depth");
    require(shape.x.column == 1 && shape.cos.column == 1 && shape.sin.column == 1 && shape.y.column == 1,
            "a rotary embedding needs dense rows");
  }

  int64_t scratch() const { return 0; }

  // y may be x.
  __attribute__((noinline)) void run(const mkb::Op& op, const Real* x, const Real* cos, const Real* sin, Real* y,
                                     Real* /*scratch*/ = nullptr) const {
    const RotaryShape& s = shape_;
    parallel_items(op, s.batch * s.length, s.heads * s.depth, [&](int64_t item, int) {
      const int64_t batch = item / s.length, row = item % s.length;
      for (int64_t head = 0; head < s.heads; ++head) {
        rotate(x + s.x.at(batch, head, row), cos + s.cos.at(batch, head, row), sin + s.sin.at(batch, head, row),
               y + s.y.at(batch, head, row), s.depth / 2);
      }
    });
  }

 private:
  static void rotate(const Real* x, const Real* cos, const Real* sin, Real* y, int64_t half) {
    for_each_vector<Real>(half, [=](int64_t i, auto lanes) KERNELS_INLINE {
      const int64_t j = i + half;
      const Reals first = load(x + i, lanes), second = load(x + j, lanes);
      store(y + i, first * load(cos + i, lanes) - second * load(sin + i, lanes), lanes);
      store(y + j, second * load(cos + j, lanes) + first * load(sin + j, lanes), lanes);
    });
  }

  RotaryShape shape_;
};

}  // namespace kernels::layers
