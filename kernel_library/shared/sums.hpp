// Sums, in floats, of terms that may be halves. Widening a vector costs as much as several additions, so halves are
// first added up a few at a time. Such a partial sum can overflow where the whole would not: callers check for that.
#pragma once

#include "fold.hpp"
#include "shape.hpp"

namespace kernels {

// The most terms that one lane of halves adds up.
constexpr int kHalfTerms = 32;

// Two lanes of halves become one of floats.
inline Floats to_float_sums(Floats sums) { return sums; }
#ifdef MKB_FP16
inline Floats to_float_sums(Halves sums) { return widen_low(sums) + widen_high(sums); }
#endif

// The sum of term(i, lanes) over the vectors of [0, count).
template <class Term>
KERNELS_INLINE inline float sum_of(int64_t count, Term term) {
  using V = decltype(term(0, AllLanes{}));
  if constexpr (std::is_same_v<V, Floats>) {
    return fold(count, Floats{}, Sum{}, term)[0];
  } else {
    constexpr int64_t kBlock = kHalfTerms * kRealLanes;
    Floats total{};
    for (int64_t first = 0; first < count; first += kBlock) {
      const auto in_block = [&](int64_t i, auto lanes) KERNELS_INLINE { return term(first + i, lanes); };
      total += to_float_sums(fold_lanes(std::min(kBlock, count - first), V{}, Sum{}, in_block));
    }
    return across_lanes(total, Sum{})[0];
  }
}

// Sums down at most MostColumns columns. add(first, end, sums) must write the sums of the rows [first, end) as halves.
template <int MostColumns, class Add>
KERNELS_INLINE inline void sum_in_bands(int64_t rows, int64_t width, float* totals, Add add) {
  alignas(64) Real sums[MostColumns];
  int64_t first = 0;
  do {
    add(first, std::min(first + kHalfTerms, rows), sums);
    for_each_vector(width, [&](int64_t i, auto lanes) KERNELS_INLINE {
      store(totals + i, load_floats(sums + i, lanes) + (first ? load(totals + i, lanes) : Floats{}), lanes);
    });
  } while ((first += kHalfTerms) < rows);
}

}  // namespace kernels
