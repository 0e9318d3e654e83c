// Kernels that apply a function of vectors to every element. A cost is that of one element, where an addition is 1.
#pragma once

#include "arithmetic.hpp"
#include "broadcast.hpp"
#include "tensors.hpp"

namespace kernels {

// Output 0 = function(input 0), N elements at a time. Lanes past a tail hold zeros.
template <class T = Real, int N = kLanesOf<T>, class Function>
void map_elements(const mkb::Op& op, int64_t cost, Function function) {
  using Result = ElementOf<decltype(function(load_lanes<N>(input<T>(op, 0), AllLanes{})))>;
  parallel_spans(op, op.output(0).size(), cost, [&](int64_t begin, int64_t end) __attribute__((flatten)) {
    const T* x = input<T>(op, 0) + begin;
    Result* y = output<Result>(op, 0) + begin;
    write_vectors(y, end - begin,
                  [=](int64_t i, auto lanes) KERNELS_INLINE { return function(load_lanes<N>(x + i, lanes)); });
  });
}

template <auto& Function, int Cost = 1, Types Takes = kFloats>
struct Unary : mkb::Kernel {
  // Not called from the lambda itself, where clang 10 mistakes the type of a reference to a function.
  template <class V>
  KERNELS_INLINE static auto apply(V x) {
    return Function(x);
  }

  void run(const mkb::Op& op) override {
    with_element_type<Takes>(
        op.input(0), [&](auto zero) { map_elements<decltype(zero)>(op, Cost, [](auto x) { return apply(x); }); });
  }
};

// `Function` takes two Reals or two Ints, and returns the same kind or booleans.
template <auto& Function, Types Takes = kAnyType>
class Binary : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    broadcast_ = {op.output(0).shape(), {op.input(0).shape(), op.input(1).shape()}};
  }

  void run(const mkb::Op& op) override {
    with_element_type<Takes>(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      using Result = ElementOf<decltype(Function(Vector<T>{}, Vector<T>{}))>;
      broadcast_.apply(op, 1, Function, output<Result>(op, 0), input<T>(op, 0), input<T>(op, 1));
    });
  }

 private:
  Broadcast<2> broadcast_;
};

// Combines any number of inputs, one after another. `Function(x, x)` must be x, which serves for a single input.
template <auto& Function>
class Variadic : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    const Shape& shape = op.output(0).shape();
    for (int i = std::min(1, op.input_count() - 1); i < op.input_count(); ++i) {
      steps_.push_back({shape, {i <= 1 ? op.input(0).shape() : shape, op.input(i).shape()}});
    }
  }

  void run(const mkb::Op& op) override {
    with_element_type(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      const T* so_far = input<T>(op, 0);
      int next = op.input_count() - steps_.size();
      for (const Broadcast<2>& step : steps_) {
        step.apply(op, 1, Function, output<T>(op, 0), so_far, input<T>(op, next++));
        so_far = output<T>(op, 0);
      }
    });
  }

 private:
  std::vector<Broadcast<2>> steps_;
};

}  // namespace kernels
