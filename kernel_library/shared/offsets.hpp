// Tables of offsets. They are worked out once, in prepare(), so that a hot loop need not know a tensor's rank or
// strides.
#pragma once

#include "shape.hpp"

namespace kernels {

using Offsets = std::vector<int32_t>;

// Adds an outer axis: `count` copies of `inner`, each `step` further on. From {0}, it makes 0, step, 2 * step ...
KERNELS_SETUP inline Offsets spaced(int64_t count, int64_t step, const Offsets& inner = {0}) {
  require(count * static_cast<int64_t>(inner.size()) <= INT32_MAX, "a tensor is too large for 32-bit offsets");
  Offsets offsets(count * inner.size());
  for (size_t i = 0; i < offsets.size(); ++i) {
    const int64_t offset = inner[i % inner.size()] + static_cast<int64_t>(i / inner.size()) * step;
    require(offset <= INT32_MAX, "a tensor is too large for 32-bit offsets");
    offsets[i] = offset;
  }
  return offsets;
}

// How many of the first `count` offsets are neighbours in memory.
inline int64_t run_length(const int32_t* offsets, int64_t count) {
  int64_t length = 0;
  while (length < count && offsets[length] == offsets[0] + length) ++length;
  return length;
}

KERNELS_SETUP inline bool is_dense(const Offsets& offsets) {
  return run_length(offsets.data(), offsets.size()) == static_cast<int64_t>(offsets.size());
}

// A batch of matrices, in which element (i, j) of an item lies at items[item] + rows[i] + columns[j]. That describes a
// transposed or broadcast operand, any einsum's, and all the windows of a convolution, without moving an element.
struct Layout {
  Offsets items{0}, rows{0}, columns{0};

  KERNELS_SETUP void transpose() { rows.swap(columns); }
};

// Cuts `total` into the fewest even parts of at most `most`, and gives the size of one.
inline int64_t even_part(int64_t total, int64_t most) {
  return total <= 0 ? 1 : divide_up(total, divide_up(total, std::max<int64_t>(most, 1)));
}

// Room for `floats` in an odd number of cache lines. Slots of that size do not compete for the same sets of a cache.
inline int64_t odd_lines(int64_t floats) { return (divide_up(floats, 16) | 1) * 16; }

}  // namespace kernels
