// Sharing work among threads, and the scratch memory that each of them needs.
#pragma once

#include "shape.hpp"

namespace kernels {

// Costs are counted in elements passed through a cheap loop. Less work than this is over before a thread has woken.
constexpr int64_t kCostPerWorker = 32 * 1024;

inline int worker_count(const mkb::Op& op, int64_t items, int64_t item_cost) {
  return std::max<int64_t>(1, std::min<int64_t>({op.threads(), items, items * item_cost / kCostPerWorker}));
}

// Cuts [0, items) into even ranges and calls fn(begin, end, worker) for each. No two calls share a `worker`,
// which is below op.threads() and so can pick a slot of Scratch. fn must not throw.
template <class Fn>
void parallel_ranges(const mkb::Op& op, int64_t items, int64_t item_cost, Fn fn) {
  if (items == 0) return;
  const int workers = worker_count(op, items, item_cost);
  // parallel_for has a serial and a threaded path, and one copy of fn can serve both.
  op.parallel_for(workers, [&](int64_t worker) __attribute__((noinline)) {
    fn(items * worker / workers, items * (worker + 1) / workers, static_cast<int>(worker));
  });
}

// Calls fn(begin, end) for even spans of a tensor's elements. No two of them share a cache line.
template <class Fn>
void parallel_spans(const mkb::Op& op, int64_t elements, int64_t element_cost, Fn fn) {
  constexpr int64_t kLine = kCacheLineOf<mkb::Real>;
  parallel_ranges(op, divide_up(elements, kLine), kLine * element_cost,
                  [&](int64_t begin, int64_t end, int) { fn(begin * kLine, std::min(end * kLine, elements)); });
}

// Calls fn(item, worker) for each item.
template <class Fn>
void parallel_items(const mkb::Op& op, int64_t items, int64_t item_cost, Fn fn) {
  parallel_ranges(op, items, item_cost, [&](int64_t begin, int64_t end, int worker) {
    for (int64_t item = begin; item < end; ++item) fn(item, worker);
  });
}

// Calls fn(outer, column, width) for strips of at most `max_width` neighbouring columns, each the whole axis long.
template <class Fn>
void parallel_strips(const mkb::Op& op, AxisSplit split, int64_t max_width, int64_t element_cost, Fn fn) {
  const int64_t share = divide_up(split.inner, divide_up(op.threads(), std::max<int64_t>(split.outer, 1)));
  const int64_t width = std::clamp<int64_t>(round_up(share, kCacheLineOf<mkb::Real>), 1, max_width);
  const int64_t strips = divide_up(split.inner, width);
  const int64_t cost = split.length * std::min(width, split.inner) * element_cost;
  parallel_items(op, split.outer * strips, cost, [&](int64_t item, int) {
    const int64_t column = item % strips * width;
    fn(item / strips, column, std::min(width, split.inner - column));
  });
}

// Slots of elements, each starting on a cache line of its own.
template <class T>
class ScratchOf {
 public:
  static constexpr int64_t kLine = kCacheLineOf<T>;

  ScratchOf() = default;
  KERNELS_SETUP ScratchOf(int64_t slots, int64_t slot_size, float initial = 0)
      : step_(round_up(slot_size, kLine)), storage_(new T[slots * step_ + kLine]) {
    first_ = storage_.get() + -(reinterpret_cast<uintptr_t>(storage_.get()) / sizeof(T)) % kLine;
    std::fill_n(first_, slots * step_, static_cast<T>(initial));
  }

  T* operator[](int64_t slot) const { return first_ + slot * step_; }
  int64_t step() const { return step_; }

 private:
  int64_t step_ = 0;
  std::unique_ptr<T[]> storage_;
  T* first_ = nullptr;
};

using Scratch = ScratchOf<float>;
using RealScratch = ScratchOf<mkb::Real>;

}  // namespace kernels
