// The mean and spread of a row, as the normalisation operators need them.
#pragma once

#include "sums.hpp"

namespace kernels {

struct Moments {
  float mean, variance;
  bool suits_halves = false;  // Whether the row can also be normalised in halves.

  float inverse_deviation(float epsilon) const { return 1 / std::sqrt(variance + epsilon); }
};

// Sums distances from `origin`, not values, so that data far from zero keeps its digits. Halves are summed in blocks.
template <class Lane, class Origin>
KERNELS_INLINE inline Moments moments_about(Origin origin, const Real* x, int64_t count) {
  using V = Vector<Lane>;
  constexpr int kChains = 4, kStep = kLanesOf<Lane>;  // Independent totals hide the latency of each step.
  const int64_t block = sizeof(Lane) == 2 ? kHalfTerms * kStep : count;
  Floats sum{}, sum_of_squares{};
  for (int64_t done = 0; done < count;) {
    const int64_t end = std::min(done + block, count);
    V sums[kChains] = {}, squares[kChains] = {};
    const auto take = [&](int chain, int64_t i, auto lanes) KERNELS_INLINE {
      V distance = load_as<Lane>(x + i, lanes);
      if constexpr (std::is_same_v<Origin, float>) distance = pad_lanes(distance - origin, lanes, V{});
      sums[chain] += distance;
      squares[chain] = mul_add(distance, distance, squares[chain]);
    };
    for (; done + kChains * kStep <= end; done += kChains * kStep) {
      unroll<kChains>([&](int chain) KERNELS_INLINE { take(chain, done + chain * kStep, AllLanes{}); });
    }
    for_each_vector<Lane>(end - done, [&](int64_t i, auto lanes) KERNELS_INLINE { take(0, done + i, lanes); });
    const auto add = [](Floats& total, const V(&parts)[kChains]) KERNELS_INLINE {
      const Floats part = to_float_sums((parts[0] + parts[1]) + (parts[2] + parts[3]));
      total = sizeof(Lane) == 2 ? total + part : part;
    };
    add(sum, sums);
    add(sum_of_squares, squares);
    done = end;
  }
  const auto average = [count](Floats total) KERNELS_INLINE {
    // A reciprocal that every row shares spares NEON's slow divider.
    return kNeon ? across_lanes(total, Sum{})[0] * (1.f / count) : across_lanes(total, Sum{})[0] / count;
  };
  const float offset = average(sum);
  return {origin + offset, std::max(average(sum_of_squares) - offset * offset, 0.f)};
}

inline Moments moments_about(float origin, const Real* x, int64_t count) {
  return moments_about<float>(origin, x, count);
}

// One pass is enough when the origin lies near the mean. Otherwise the subtraction in the variance has cancelled too
// many digits, and a second pass starts from the mean just found. NEON tries zero, which needs no subtraction.
KERNELS_INLINE inline Moments moments(const Real* x, int64_t count) {
  if constexpr (kNeon) {
    Moments about_zero = moments_about<Real>(std::integral_constant<int, 0>{}, x, count);
    const float variance = about_zero.variance;
    about_zero.suits_halves = kHalfPrecision;
    // A half's square overflows above 256, and loses digits below 2^-7.
    const bool in_range = variance < kInfinity && (!kHalfPrecision || variance > 0x1p-10f);
    if (in_range && about_zero.mean * about_zero.mean <= (kHalfPrecision ? 2 : 8) * variance) return about_zero;
  }
  const float origin = x[0];
  const Moments first = moments_about(origin, x, count);
  const float offset = first.mean - origin;
  return offset * offset <= 8 * first.variance ? first : moments_about(first.mean, x, count);
}

// Calls fn with a zero of the type in which the row is to be normalised.
template <class Fn>
KERNELS_INLINE inline void with_lane_type(const Moments& found, Fn fn) {
  kHalfPrecision&& found.suits_halves ? fn(Real{}) : fn(float{});
}

}  // namespace kernels
