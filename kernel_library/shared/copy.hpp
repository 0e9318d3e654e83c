// Moving four-byte elements about: rows, strided rows and transposed blocks. Integers travel as floats, unchanged.
#pragma once

#include "interleave.hpp"
#include "stream.hpp"

namespace kernels {

// Writes to[i] = scalar(i) for i below `count`, using vector(i) where there is room. The last vector overlaps the one
// before it, which is cheaper than a tail.
template <class VectorAt, class ScalarAt>
KERNELS_INLINE inline void fill_row(float* to, int64_t count, VectorAt vector, ScalarAt scalar) {
  if (count < kLanes) {
    unroll<kLanes - 1>([&](int i) KERNELS_INLINE {
      if (i < count) to[i] = scalar(i);
    });
    return;
  }
  for (int64_t i = 0; i < count - kLanes; i += kLanes) store(to + i, vector(i));
  store(to + count - kLanes, vector(count - kLanes));
}

// to[i] = from[i * stride]
KERNELS_INLINE inline void copy_row(const float* from, int64_t stride, int64_t count, float* to) {
  const auto scalar = [=](int64_t i) { return from[i * stride]; };
  if (stride == 1) {
    if (count < kLanes) return store(to, load(from, int(count)), int(count));
    fill_row(to, count, [=](int64_t i) { return load(from + i); }, scalar);
  } else if (stride == 2) {
    fill_row(to, count, [=](int64_t i) { return load_even(from + 2 * i); }, scalar);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = scalar(i);
  }
}

// As copy_row with a stride of 1, for a destination that is not in the cache.
KERNELS_INLINE inline void stream_row(const float* from, int64_t count, float* to) {
  if (count < kPrefetchDistance) return copy_row(from, 1, count, to);
  write_vectors(to, count, [=](int64_t i, auto lanes) { return load(from + i, lanes); });
}

// to[i] = *value
KERNELS_INLINE inline void repeat_value(const float* value, int64_t count, float* to) {
  write_vectors(to, count, [all = repeat(value)](int64_t, auto) { return all; });
}

// to[c * to_stride + r] = from[r * from_stride + c]
inline void transpose(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
                      int64_t to_stride) {
  if (rows >= kLanes && columns >= 4) {
    // A band fills whole cache lines of the result. Blocks at the edges overlap their neighbours.
    // Rows a multiple of 4 KiB apart all compete for one set of the cache, which holds too few for that.
    const int64_t height = from_stride % 1024 == 0 && to_stride % 1024 != 0 ? kLanes : kCacheLine;
    for (int64_t band = 0; band < rows; band += height) {
      for (int64_t next_column = 0; next_column < columns; next_column += 4) {
        const int64_t c = std::min(next_column, columns - 4);
        for (int64_t next_row = band; next_row < std::min(band + height, rows); next_row += kLanes) {
          const int64_t r = std::min(next_row, rows - kLanes);
          const Columns block = load_columns([=](int lane) { return from + (r + lane) * from_stride + c; });
          unroll<4>([&](int i) KERNELS_INLINE { store(to + (c + i) * to_stride + r, block[i]); });
        }
      }
    }
    return;
  }
  if (rows >= kLanes && from_stride == columns) {
    if (columns == 2) return pixels_to_planes<2>(from, rows, to, to_stride);
    if (columns == 3) return pixels_to_planes<3>(from, rows, to, to_stride);
  }
  if (columns >= kLanes && to_stride == rows) {
    if (rows == 2) return planes_to_pixels<2>(from, from_stride, columns, to);
    if (rows == 3) return planes_to_pixels<3>(from, from_stride, columns, to);
    if (rows == 4) return planes_to_pixels<4>(from, from_stride, columns, to);
  }
  for (int64_t r = 0; r < rows; ++r) {
#pragma GCC unroll 1
    for (int64_t c = 0; c < columns; ++c) to[c * to_stride + r] = from[r * from_stride + c];
  }
}

}  // namespace kernels
