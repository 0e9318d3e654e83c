// Arithmetic on shapes and axes, and the checks that go with it.
#pragma once

#include <mkb/kernel.hpp>

// For code that runs once for each shape. Optimising it for size, in one copy, makes the build much shorter.
#define KERNELS_SETUP __attribute__((cold, noinline))

namespace kernels {

using Shape = std::vector<int64_t>;
constexpr size_t kMaxRank = 1024;
constexpr int64_t kCacheLine = 16;  // In elements of four bytes.
template <class T>
constexpr int64_t kCacheLineOf = kCacheLine * sizeof(float) / sizeof(T);

inline void require(bool holds, const char* complaint) {
  if (!holds) throw std::invalid_argument(complaint);
}

constexpr int64_t divide_up(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return divide_up(value, multiple) * multiple; }

// The number of elements in the axes [first, last).
inline int64_t volume(const Shape& shape, size_t first = 0, size_t last = kMaxRank) {
  int64_t product = 1;
  for (size_t axis = first; axis < std::min(last, shape.size()); ++axis) product *= shape[axis];
  return product;
}

inline size_t resolve_axis(int64_t axis, const Shape& shape) {
  const int64_t rank = shape.size();
  require(-rank <= axis && axis < rank, "the axis is outside the tensor's rank");
  return axis < 0 ? axis + rank : axis;
}

// 0, 1 ... count - 1, which is what an omitted list of axes means.
KERNELS_SETUP inline Shape first_axes(size_t count) {
  Shape axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

KERNELS_SETUP inline Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] = volume(shape, axis + 1);
  return strides;
}

// Strides that read a dense tensor of `shape` as if it had been broadcast to `target`.
KERNELS_SETUP inline Shape broadcast_strides(const Shape& shape, const Shape& target) {
  require(shape.size() <= target.size(), "an input has too high a rank to be broadcast");
  Shape strides(target.size());
  const size_t added = target.size() - shape.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    require(shape[axis] == 1 || shape[axis] == target[added + axis], "an input's shape cannot be broadcast");
    strides[added + axis] = shape[axis] == 1 ? 0 : volume(shape, axis + 1);
  }
  return strides;
}

// A tensor seen as [outer, length, inner] around one axis.
struct AxisSplit {
  int64_t outer = 1, length = 1, inner = 1;
};

inline AxisSplit split_at(const Shape& shape, int64_t signed_axis) {
  const size_t axis = resolve_axis(signed_axis, shape);
  return {volume(shape, 0, axis), shape[axis], volume(shape, axis + 1)};
}

}  // namespace kernels
