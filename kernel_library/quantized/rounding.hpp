// The two ends of a product of floats that is computed on bytes: rounding its input, and writing its output.
#pragma once

#include "bytes.hpp"

namespace kernels {

struct Range {
  float low, high;
};

// The smallest range that holds `count` floats and zero.
inline Range range_of(const float* x, int64_t count) {
  std::array<Floats, 4> low{}, high{};
  int64_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    unroll<4>([&](int v) KERNELS_INLINE {
      const Floats values = load(x + i + v * kLanes);
      low[v] = min(low[v], values), high[v] = max(high[v], values);
    });
  }
  const auto least = [](Floats a, Floats b) { return min(a, b); };
  const auto greatest = [](Floats a, Floats b) { return max(a, b); };
  Range range{across_lanes(min(min(low[0], low[1]), min(low[2], low[3])), least)[0],
              across_lanes(max(max(high[0], high[1]), max(high[2], high[3])), greatest)[0]};
  for (; i < count; ++i) range = {std::min(range.low, x[i]), std::max(range.high, x[i])};
  return range;
}

// 256 even levels over a range that holds zero. A float is close to step * (its byte - zero_point).
struct Levels {
  float step = 0, steps_per_unit = 0;
  int32_t zero_point = 0;

  Levels() = default;
  explicit Levels(Range range) : step(range.high / 255 - range.low / 255) {
    if (!std::isnormal(step)) return;
    steps_per_unit = 1 / step;
    zero_point = static_cast<int32_t>(0.5f - range.low * steps_per_unit) + INT8_MIN;
  }

  // Sixteen floats, or the first `count`.
  KERNELS_INLINE Bytes round(const float* x, int64_t count) const {
    std::array<Floats, kWideVectors> values;
    if (KERNELS_RARELY(count < kBytes)) {
      unroll<kWideVectors>(
          [&](int v) KERNELS_INLINE { values[v] = load(x + v * kLanes, static_cast<int>(count) - v * kLanes); });
    } else {
      unroll<kWideVectors>([&](int v) KERNELS_INLINE { values[v] = load(x + v * kLanes); });
    }
    WideInts whole;
    unroll<kWideVectors>([&](int v) KERNELS_INLINE {
      whole[v] = (Ints)mul_add(values[v], splat(steps_per_unit), splat(kWholeFloat + zero_point));
#ifndef __aarch64__  // Arm narrows by dropping the upper bits.
      whole[v] -= kWholeFloatBits;
#endif
    });
    return to_bytes(whole);
  }
};

// Writes value(0) ... value(Vectors - 1), or their first `count` floats.
template <int Vectors, class Value>
KERNELS_INLINE inline void store_columns(float* to, int64_t count, Value value) {
  if (KERNELS_RARELY(count < Vectors * kLanes)) {
    float all[Vectors * kLanes];
    unroll<Vectors>([&](int v) KERNELS_INLINE { store(all + v * kLanes, value(v)); });
    for (int v = 0; v < Vectors; ++v)
      store(to + v * kLanes, load(all + v * kLanes), static_cast<int>(count) - v * kLanes);
  } else {
    unroll<Vectors>([&](int v) KERNELS_INLINE { store(to + v * kLanes, value(v)); });
  }
}

}  // namespace kernels
