// The loops that combine many values into one: along a row, down columns, and across several short rows.
#pragma once

#include "arithmetic.hpp"
#include "mixed.hpp"

namespace kernels {

// Ways to combine two vectors. Each has the value that changes nothing.
struct Sum {
  static constexpr float kIdentity = 0;
  template <class V>
  V operator()(V a, V b) const {
    return a + b;
  }
};

struct Times {
  static constexpr float kIdentity = 1;
  template <class V>
  V operator()(V a, V b) const {
    return a * b;
  }
};

// What these two make of a NaN depends on the processor, and ONNX leaves it open.
struct Largest {
  static constexpr float kIdentity = -kInfinity;
  template <class V>
  V operator()(V a, V b) const {
    return max(a, b);
  }
};

struct Smallest {
  static constexpr float kIdentity = kInfinity;
  template <class V>
  V operator()(V a, V b) const {
    return min(a, b);
  }
};

template <class T, class Combine>
constexpr T identity_of() {
  constexpr float kValue = Combine::kIdentity;
  if constexpr (std::is_integral_v<T> && (kValue == kInfinity || kValue == -kInfinity)) {
    return kValue > 0 ? INT32_MAX : INT32_MIN;
  } else {
    return kValue;
  }
}

// What is done to each value before it is combined, when that is nothing.
struct Unchanged {
  template <class V>
  V operator()(V x) const {
    return x;
  }
};

// Combines term(i, lanes) over the vectors of [0, count) and `start`, which must be neutral or idempotent.
// Each lane has a total of its own.
template <class V, class Combine, class Term>
KERNELS_INLINE inline V fold_lanes(int64_t count, V start, Combine combine, Term term) {
  constexpr int kChains = 4;  // Independent totals hide the latency of each step.
  constexpr int kStep = kLanesOf<ElementOf<V>>;
  V total = start;
  int64_t i = 0;
  if (count >= kChains * kStep) {
    V totals[kChains] = {start, start, start, start};
    for (; i + kChains * kStep <= count; i += kChains * kStep) {
      unroll<kChains>([&](int c) KERNELS_INLINE { totals[c] = combine(totals[c], term(i + c * kStep, AllLanes{})); });
    }
    total = combine(combine(totals[0], totals[1]), combine(totals[2], totals[3]));
  }
#pragma GCC unroll 1
  for (; i + kStep <= count; i += kStep) total = combine(total, term(i, AllLanes{}));
  if (const int tail = count - i; tail > 0) total = combine(total, pad_lanes(term(i, tail), tail, start));
  return total;
}

// As fold_lanes, with the result of all lanes in every lane.
template <class V, class Combine, class Term>
KERNELS_INLINE inline V fold(int64_t count, V start, Combine combine, Term term) {
  return across_lanes(fold_lanes(count, start, combine, term), combine);
}

template <class T, class V, class Combine, class Term = Unchanged>
KERNELS_INLINE inline V fold_row(const T* x, int64_t count, V start, Combine combine, Term term = {}) {
  return fold(count, start, combine, [=](int64_t i, auto lanes) { return term(load_as<ElementOf<V>>(x + i, lanes)); });
}

// totals[c] = the combination of term(x[r * stride + c]) over all rows r, for c below `width`.
template <class T, class Lane, class Combine, class Term = Unchanged>
void fold_columns(const T* x, int64_t rows, int64_t stride, int64_t width, Lane start, Combine combine, Lane* totals,
                  Term term = {}) {
  // A band of rows makes one trip to the totals, and is still few enough streams to be prefetched.
  constexpr int64_t kBand = kNeon ? 16 : 8;
  constexpr int kChains = kNeon ? 8 : 4, kStep = kLanesOf<Lane>;
  int64_t band = 0;
  do {
    const int64_t end = std::min(band + kBand, rows);
    const auto take = [=](int64_t column, auto chains, auto lanes) KERNELS_INLINE {
      Vector<Lane> parts[chains];
      unroll<chains>([&](int c)
                         KERNELS_INLINE { parts[c] = band ? load(totals + column + c * kStep, lanes) : splat(start); });
#pragma GCC unroll 1
      for (int64_t row = band; row < end; ++row) {
        const T* from = x + row * stride + column;
        unroll<chains>(
            [&](int c) KERNELS_INLINE { parts[c] = combine(parts[c], term(load_as<Lane>(from + c * kStep, lanes))); });
      }
      unroll<chains>([&](int c) KERNELS_INLINE { store(totals + column + c * kStep, parts[c], lanes); });
    };
    int64_t column = 0;
    for (; column + kChains * kStep <= width; column += kChains * kStep) {
      take(column, std::integral_constant<int, kChains>{}, AllLanes{});
    }
    for (; kNeon && column + 2 * kStep <= width; column += 2 * kStep)
      take(column, std::integral_constant<int, 2>{}, AllLanes{});
    for (; column < width; column += kStep) take(column, std::integral_constant<int, 1>{}, int(width - column));
    band = end;
  } while (band < rows);
}

// Rows up to this length are better taken several at a time, one in each lane.
constexpr int kShortLength = 3 * kRealLanes;

// Consecutive short rows, one for each lane, with three more elements after them that may be read.
template <class T, class Lane = T>
struct ShortRows {
  const T* first;
  int length;

  // Calls fn(column, values) for each column in turn.
  template <class Fn>
  KERNELS_INLINE void for_each_column(Fn fn) const {
#pragma GCC unroll 1
    for (int column = 0; column < length; column += 4) {
      const T* corner = first + column;
      const auto block = load_columns_as<Lane>([&](int lane) { return corner + lane * length; });
      unroll<4>([&](int c) KERNELS_INLINE {
        if (c == 0 || column + c < length) fn(column + c, block[c]);
      });
    }
  }
};

// Writes one result for each of `rows` short rows, where fn(ShortRows) gives a vector of them.
template <class Lane, class T, class Result, class Fn>
void fold_short_rows(const T* x, int64_t rows, int length, Result* y, Fn fn) {
  constexpr int kStep = kLanesOf<Lane>;
  T spare[kStep * kShortLength + 3] = {};
  int64_t row = 0;
  if constexpr (kNeon) {
    // Points and boxes have so few columns that the loop over them would be most of the work.
    const auto with_length = [&](auto known) KERNELS_INLINE {
      for (; row + kStep < rows; row += kStep) store(y + row, fn(ShortRows<T, Lane>{x + row * known, known}));
    };
    if (length == 3) with_length(std::integral_constant<int, 3>{});
    if (length == 4) with_length(std::integral_constant<int, 4>{});
  }
  for (; row < rows; row += kStep) {
    ShortRows<T, Lane> block{x + row * length, length};
    const int count = std::min<int64_t>(kStep, rows - row);
    if (KERNELS_RARELY((rows - row - kStep) * length < 3)) {
      std::copy_n(block.first, count * length, spare);
      block.first = spare;
    }
    store(y + row, fn(block), count);
  }
}

}  // namespace kernels
