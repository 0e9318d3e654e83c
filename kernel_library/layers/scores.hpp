// The softmax of a row of attention scores. Rows are padded to whole vectors.
#pragma once

#include "../shared/exp_sums.hpp"
#include "../shared/registers.hpp"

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

// Replaces each score by weight(score), and returns the weights' sum. Four vectors go through each step together.
template <class Weight>
KERNELS_INLINE inline float replace_scores(Real* scores, int64_t count, Weight weight) {
  constexpr int64_t kGroup = 4 * kRealLanes, kBlock = kHalfPrecision ? kHalfTerms * kRealLanes : INT32_MAX;
  Floats total{};
  for (; count > 0; count -= kBlock) {
    const Real* const end = scores + round_up(std::min(count, kBlock), kRealLanes);
    Reals sum{};
    for (; end - scores >= kGroup; scores += kGroup) {
      Reals v[4];
      KERNELS_UNROLL for (int i = 0; i < 4; ++i) v[i] = weight(load(scores + i * kRealLanes));
      KERNELS_UNROLL for (int i = 0; i < 4; ++i) store(scores + i * kRealLanes, v[i]);
      sum += (v[0] + v[1]) + (v[2] + v[3]);
    }
#pragma GCC unroll 1
    for (; scores != end; scores += kRealLanes) {
      const Reals value = weight(load(scores));
      store(scores, value);
      sum += value;
    }
    total += to_float_sums(sum);
  }
  return across_lanes(total, Sum{})[0];
}

// weigh_scores turns masked scores into weights, and returns the factor that makes them sum to 1. That is NaN if no
// score is finite, or if any is NaN or plus infinity.
#ifdef MKB_FP16
__attribute__((noinline)) inline float weigh_scores(Real* scores, int64_t count, Reals peak) {
  const float sum =
      replace_scores(scores, count, [=](Reals x) KERNELS_INLINE { return exp_nonpositive<kPowerShift>(x - peak); });
  // The weights must sum to less than 1, or a sum of weighted values could overflow. A power of two is exact even where
  // it is subnormal.
  const float power = ((Floats)((Ints)splat(1 / sum) & (Ints)splat(kInfinity)))[0], unit = std::max(power, 0x1p-24f);
  const Reals factor = reals(unit);
  write_row(scores, round_up(count, kRealLanes),
            [=](int64_t i, auto) KERNELS_INLINE { return load(scores + i) * factor; });
  return 1 / (sum * unit);
}
#else
// Weights may share any factor. So the peak is rounded to a whole power of two, which is subtracted as exponents are
// rounded, and the polynomial is a multiple of 2^x that starts with 1. Its relative error is below 3e-6.
__attribute__((noinline)) inline float weigh_scores(Real* scores, int64_t count, Reals peak) {
  using F = Format<Floats>;
  constexpr float kLog2e = 1.44269504f, kOrdinary = 32;
  if (KERNELS_RARELY(!(std::abs(peak[0]) < kOrdinary))) {
#pragma GCC unroll 1
    for (int64_t i = 0; i < count; i += kLanes) store(scores + i, load(scores + i) - peak);
    peak = Floats{};
  }
  const Floats rounder =
      (F::kRounder + F::kBias - 8) - (mul_add(peak, splat(kLog2e), splat(F::kRounder)) - F::kRounder);
  // Below this a weight is zero. On x86 that starts early, since a subnormal product would stall.
  const Floats lowest = kNeon ? (F::kRounder - rounder) * kLn2 : peak - 40;
  return 1 / replace_scores(scores, count, [=](Floats x) KERNELS_INLINE {
           static constexpr auto kPower =
               polynomial_of<float>({104.491832f, 72.4256211f, 25.1039147f, 5.84296978f, 1.f});
           if constexpr (kNeon) x = max(lowest, x);
           const Floats rounded = mul_add(x, splat(kLog2e), rounder);
           const Floats weight =
               kPower(mul_add(x, splat(kLog2e), rounder - rounded)) * (Floats)((Ints)rounded << F::kFractionBits);
           return kNeon ? weight : (Floats)((Ints)weight & ~(x < lowest));
         });
}
#endif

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
