// The mean and spread of a row, as the normalisation operators need them.
#pragma once

#include "fold.hpp"

namespace kernels {

struct Moments {
  float mean, variance;

  float inverse_deviation(float epsilon) const { return 1 / std::sqrt(variance + epsilon); }
};

// Sums distances from `origin`, not values, so that data far from zero keeps its digits.
inline Moments moments_about(float origin, const float* x, int64_t count) {
  constexpr int kChains = 4;  // Independent totals hide the latency of each step.
  Floats sums[kChains] = {}, squares[kChains] = {};
  const auto take = [&](int chain, int64_t i, auto lanes) KERNELS_INLINE {
    const Floats distance = pad_lanes(load(x + i, lanes) - origin, lanes, Floats{});
    sums[chain] += distance;
    squares[chain] = mul_add(distance, distance, squares[chain]);
  };
  int64_t done = 0;
  for (; done + kChains * kLanes <= count; done += kChains * kLanes) {
    unroll<kChains>([&](int chain) KERNELS_INLINE { take(chain, done + chain * kLanes, AllLanes{}); });
  }
  for_each_vector(count - done, [&](int64_t i, auto lanes) KERNELS_INLINE { take(0, done + i, lanes); });
  const auto average = [count](const Floats(&parts)[kChains]) KERNELS_INLINE {
    return across_lanes((parts[0] + parts[1]) + (parts[2] + parts[3]), Sum{})[0] / count;
  };
  const float offset = average(sums);
  return {origin + offset, std::max(average(squares) - offset * offset, 0.f)};
}

// One pass is enough when the first element lies near the mean. After an outlier the subtraction in the variance
// has cancelled too many digits, and a second pass starts from the mean just found.
inline Moments moments(const float* x, int64_t count) {
  const Moments first = moments_about(x[0], x, count);
  const float offset = first.mean - x[0];
  return offset * offset <= 8 * first.variance ? first : moments_about(first.mean, x, count);
}

}  // namespace kernels
