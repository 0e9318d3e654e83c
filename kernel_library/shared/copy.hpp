// Moving floats and halves about: rows, strided rows and transposed blocks. Integers travel as floats, unchanged.
#pragma once

#include "interleave.hpp"
#include "stream.hpp"

namespace kernels {

// Writes to[i] = scalar(i) for i below `count`, using vector(i) where there is room. The last vector overlaps the one
// before it, which is cheaper than a tail.
template <class T, class VectorAt, class ScalarAt>
KERNELS_INLINE inline void fill_row(T* to, int64_t count, VectorAt vector, ScalarAt scalar) {
  constexpr int kStep = kLanesOf<T>;
  if (count < kStep) {
    unroll<kStep - 1>([&](int i) KERNELS_INLINE {
      if (i < count) to[i] = scalar(i);
    });
    return;
  }
  for (int64_t i = 0; i < count - kStep; i += kStep) store(to + i, vector(i));
  store(to + count - kStep, vector(count - kStep));
}

// As fill_row, in steps of four vectors, for a row that has at least one step. NEON moves vectors in pairs.
template <class T, class VectorAt>
KERNELS_INLINE inline void fill_lines(T* to, int64_t count, VectorAt vector) {
  constexpr int kStep = 4 * kLanesOf<T>;
  const auto fill = [=](int64_t first) KERNELS_INLINE {
    Vector<T> line[4];
    unroll<4>([&](int v) KERNELS_INLINE { line[v] = vector(first + v * kLanesOf<T>); });
    unroll<4>([&](int v) KERNELS_INLINE { store(to + first + v * kLanesOf<T>, line[v]); });
  };
  for (int64_t i = 0; i < count - kStep; i += kStep) fill(i);
  fill(count - kStep);
}

// to[i] = from[i * stride]
template <class T>
KERNELS_INLINE inline void copy_row(const T* from, int64_t stride, int64_t count, T* to) {
  const auto scalar = [=](int64_t i) { return from[i * stride]; };
  if (stride == 1) {
    const auto vector = [=](int64_t i) { return load(from + i); };
    if (kNeon && count >= 4 * kLanesOf<T>) return fill_lines(to, count, vector);
    if (count < kLanesOf<T>) return store(to, load(from, int(count)), int(count));
    fill_row(to, count, vector, scalar);
  } else if (stride == 2) {
    fill_row(to, count, [=](int64_t i) { return load_even(from + 2 * i); }, scalar);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = scalar(i);
  }
}

// As copy_row with a stride of 1, for a destination that is not in the cache.
template <class T>
KERNELS_INLINE inline void stream_row(const T* from, int64_t count, T* to) {
  if (kNeon || count < kPrefetchDistance) return copy_row(from, 1, count, to);
  write_vectors(to, count, [=](int64_t i, auto lanes) { return load(from + i, lanes); });
}

// to[i] = *value
template <class T>
KERNELS_INLINE inline void repeat_value(const T* value, int64_t count, T* to) {
  const Vector<T> all = repeat(value);
  if (kNeon && count >= 4 * kLanesOf<T>) return fill_lines(to, count, [=](int64_t) { return all; });
  write_vectors(to, count, [=](int64_t, auto) { return all; });
}

// to[i] = from[i], from floats to halves or back.
template <class From, class To>
void convert_row(const From* from, int64_t count, To* to) {
  for_each_vector(count, [=](int64_t i, auto lanes) { store_floats(to + i, load_floats(from + i, lanes), lanes); });
}

// Transposes a band of as many rows as Blocks vectors have lanes, and at least four columns.
template <int Blocks, class T>
__attribute__((noinline)) void transpose_band(const T* from, int64_t from_stride, int64_t columns, T* to,
                                              int64_t to_stride) {
  constexpr int kStep = kLanesOf<T>;
  const T* const last = from + columns - 4;
  while (true) {
    for (; from <= last; from += 4, to += 4 * to_stride) {
      std::array<Vector<T>, 4> blocks[Blocks];
      unroll<Blocks>([&](int b) KERNELS_INLINE {
        blocks[b] = load_columns_as<T>([=](int lane) { return from + (b * kStep + lane) * from_stride; });
      });
      unroll<4>([&](int i) KERNELS_INLINE {
        unroll<Blocks>([&](int b) KERNELS_INLINE { store(to + i * to_stride + b * kStep, blocks[b][i]); });
      });
    }
    const int64_t overlap = from - last;
    if (overlap == 4) return;
    from -= overlap, to -= overlap * to_stride;
  }
}

// to[c * to_stride + r] = from[r * from_stride + c]
template <class T>
inline void transpose(const T* from, int64_t from_stride, int64_t rows, int64_t columns, T* to, int64_t to_stride) {
  constexpr int kStep = kLanesOf<T>;
  if (rows >= kStep && columns >= 4) {
    // A band fills whole cache lines of the result. Blocks at the edges overlap their neighbours.
    // Rows a multiple of 4 KiB apart all compete for one set of the cache, which holds too few for that.
    constexpr int64_t kPage = 4096 / sizeof(T);
    const int64_t height = from_stride % kPage == 0 && to_stride % kPage != 0 ? kStep : kCacheLine;
    for (int64_t band = 0; band < rows; band += height) {
      if (kNeon && band + height <= rows) {  // Only NEON has the registers for a whole band.
        const auto turn = height == kStep ? transpose_band<1, T> : transpose_band<kCacheLine / kStep, T>;
        turn(from + band * from_stride, from_stride, columns, to + band, to_stride);
        continue;
      }
      for (int64_t next_column = 0; next_column < columns; next_column += 4) {
        const int64_t c = std::min(next_column, columns - 4);
        for (int64_t next_row = band; next_row < std::min(band + height, rows); next_row += kStep) {
          const int64_t r = std::min(next_row, rows - kStep);
          const auto block = load_columns_as<T>([=](int lane) { return from + (r + lane) * from_stride + c; });
          unroll<4>([&](int i) KERNELS_INLINE { store(to + (c + i) * to_stride + r, block[i]); });
        }
      }
    }
    return;
  }
  if (rows >= kStep && from_stride == columns) {
    if (columns == 2) return pixels_to_planes<2>(from, rows, to, to_stride);
    if (columns == 3) return pixels_to_planes<3>(from, rows, to, to_stride);
  }
  if (columns >= kStep && to_stride == rows) {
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
