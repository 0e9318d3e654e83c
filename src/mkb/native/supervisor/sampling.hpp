// How long a sitting is, and when there have been enough. judge/timing.py makes its interval from the same spread.
#pragma once

#include "supervisor/side.hpp"

namespace mkb {

struct Pace {
  int64_t settling_ns, rounds, block_calls;

  static Pace of(const Sampling& sampling, const Side& kernel, const Side& baseline) {
    const int64_t pair_ns = kernel.call_cost_ns() + baseline.call_cost_ns() + 1, calls = sampling.sitting_ns / pair_ns;
    const int64_t block_calls = std::clamp<int64_t>(calls, 2, sampling.block_calls);
    const int64_t settling_ns = pair_ns < sampling.settling_ns ? sampling.settling_ns : 0;  // Warming up is enough.
    return {settling_ns, std::clamp<int64_t>(calls / block_calls, 1, sampling.rounds), block_calls};
  }

  int64_t counted_calls() const { return rounds * (block_calls - 1); }
};

inline double log_median(const Sitting& sitting) {
  std::vector<int64_t> times;
  for (const Timing& call : sitting.calls)
    times.push_back(std::max<int64_t>(1, std::min(call.inner_ns, call.outer_ns)));
  std::sort(times.begin(), times.end());
  return std::log((times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2.0);
}

// Whether the kernel has been far slower than MNN in every call that counts. It then has nothing to gain by a trick.
inline bool slow(const Sampling& sampling, const Side& kernel, const Side& baseline) {
  if (!kernel.alive() || !baseline.alive()) return false;
  const std::vector<Sitting>&ours = kernel.record().sittings, &theirs = baseline.record().sittings;
  for (size_t i = 0; i < ours.size(); ++i) {
    const double least_ns = std::max<double>(sampling.slow_ns, sampling.slow_ratio * std::exp(log_median(theirs[i])));
    for (const Timing& call : ours[i].calls) {
      if (std::min(call.inner_ns, call.outer_ns) < least_ns) return false;
    }
  }
  return true;
}

// Whether the speedup, or without a baseline the kernel's time, is known well enough.
inline bool precise(const Sampling& sampling, const Side& kernel, const Side& baseline) {
  std::vector<double> values;
  int64_t calls = 0;
  for (const Sitting& sitting : kernel.record().sittings) {
    const double other = baseline.alive() ? log_median(baseline.record().sittings[values.size()]) : 0;
    values.push_back(other - log_median(sitting));
    calls += sitting.calls.size();
  }
  const double count = values.size(), mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (double value : values) squares += (value - mean) * (value - mean);
  return calls >= sampling.min_calls && count > 1 &&
         std::sqrt(squares / (count - 1)) <= sampling.spreads.at(values.size());
}

}  // namespace mkb
