// The softmax of a row of attention scores. Rows are padded to whole vectors.
#pragma once

#include "../shared/exp_sums.hpp"

namespace kernels::layers {

// Adds the mask, which may be absent, and returns the largest score in every lane. The padding becomes minus infinity.
__attribute__((noinline)) inline Reals mask_scores(Real* scores, int64_t count, const Real* mask, int64_t mask_stride) {
  const Reals lowest = reals(-kInfinity);
  if (mask && mask_stride == 1) {
    return fold(count, lowest, Largest{}, [=](int64_t i, auto lanes) KERNELS_INLINE {
      const Reals sum = pad_lanes(load(scores + i) + load(mask + i, lanes), lanes, lowest);
      store(scores + i, sum);
      return sum;
    });
  }
#pragma GCC unroll 1
  for (int64_t i = 0; mask && i < count; ++i) scores[i] += mask[i * mask_stride];
  return fold(count, lowest, Largest{}, [=](int64_t i, auto lanes) KERNELS_INLINE {
    if constexpr (std::is_same_v<decltype(lanes), int>) store(scores + i, pad_lanes(load(scores + i), lanes, lowest));
    return load(scores + i);
  });
}

// e^x for x <= 0, times 2^kPowerShift. On x86 a result that is too small to matter is zero, since its products could be
// subnormal, and those stall.
KERNELS_INLINE inline Reals score_weight(Reals x) {
  if constexpr (kNeon) return exp_nonpositive<kPowerShift>(x);
  using Bits = Format<Reals>::Bits;
  return (Reals)((Bits)SplitExp<Reals>(x).exp() & ~(Bits)less(x, reals(-40)));
}

// Turns masked scores into weights, and returns the factor that makes them sum to 1. It is NaN if no score is finite,
// or if any is NaN or infinite.
__attribute__((noinline)) inline float weigh_scores(Real* scores, int64_t count, Reals peak) {
  const int64_t padded = round_up(count, kRealLanes);
  const float sum = sum_of(padded, [=](int64_t i, auto) KERNELS_INLINE {
    const Reals weight = score_weight(load(scores + i) - peak);
    store(scores + i, weight);
    return weight;
  });
  if constexpr (!kHalfPrecision) return 1 / sum;
  // In halves the weights are normalised first, so that no sum of weighted values can overflow.
  const Reals factor = reals(1 / (sum * kPowerUnit)), unit = reals(kPowerUnit);
#pragma GCC unroll 4
  for (int64_t i = 0; i < padded; i += kRealLanes) store(scores + i, load(scores + i) * factor * unit);
  return sum == sum ? 1 : sum;
}

// How many keys of a row can have any weight, as in a causal mask. The rest are masked by minus infinity or by about
// the lowest number, and the last before them is not masked at all.
inline int64_t visible_keys(const Real* mask, int64_t count) {
  constexpr float kHidden = kHalfPrecision ? -65504 : -1e30f, kVisible = -1000;
  int64_t end = count;
  while (end >= kRealLanes && !any(~less_equal(load(mask + end - kRealLanes), reals(kHidden)))) end -= kRealLanes;
  while (end > 0 && mask[end - 1] <= kHidden) --end;
  return end > 0 && mask[end - 1] > kVisible ? end : count;
}

}  // namespace kernels::layers
