// How long a repetition is, and when there have been enough. judge/timing.py makes its interval from the same spread.
#pragma once

#include "supervisor/side.hpp"

namespace mkb {

struct Pace {
  int64_t settling_ns, rounds, block_calls;

  static Pace of(const Sampling& sampling, const Side& kernel, const Side& baseline) {
    const int64_t pair_ns = kernel.call_cost_ns() + baseline.call_cost_ns() + 1,
                  calls = sampling.repetition_ns / pair_ns;
    const int64_t block_calls = std::clamp<int64_t>(calls, 2, sampling.block_calls);
    // Slow calls need no settling beyond their warm-up.
    const int64_t settling_ns = pair_ns < sampling.settling_ns ? sampling.settling_ns : 0;
    return {settling_ns, std::clamp<int64_t>(calls / block_calls, 1, sampling.rounds), block_calls};
  }

  int64_t counted_calls() const { return rounds * (block_calls - 1); }
};

inline double log_median(const Repetition& repetition) {
  std::vector<int64_t> times;
  for (const Timing& call : repetition.calls)
    times.push_back(std::max<int64_t>(1, std::min(call.inner_ns, call.outer_ns)));
  std::sort(times.begin(), times.end());
  return std::log((times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2.0);
}

// Returns whether the kernel has been far slower than the baseline in every call that counts. Such a kernel has nothing
// to gain by a trick.
inline bool slow(const Sampling& sampling, const Side& kernel, const Side& baseline) {
  if (!kernel.alive() || !baseline.alive()) return false;
  const std::vector<Repetition>&ours = kernel.record().repetitions, &theirs = baseline.record().repetitions;
  for (size_t i = 0; i < ours.size(); ++i) {
    const double least_ns = std::max<double>(sampling.slow_ns, sampling.slow_ratio * std::exp(log_median(theirs[i])));
    for (const Timing& call : ours[i].calls) {
      if (std::min(call.inner_ns, call.outer_ns) < least_ns) return false;
    }
  }
  return true;
}

// Returns whether the speedup, or without a baseline the kernel's time, is known well enough.
inline bool precise(const Sampling& sampling, const Side& kernel, const Side& baseline) {
  std::vector<double> values;
  int64_t calls = 0;
  for (const Repetition& repetition : kernel.record().repetitions) {
    const double other = baseline.alive() ? log_median(baseline.record().repetitions[values.size()]) : 0;
    values.push_back(other - log_median(repetition));
    calls += repetition.calls.size();
  }
  const double count = values.size(), mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (double value : values) squares += (value - mean) * (value - mean);
  return calls >= sampling.min_calls && count > 1 &&
         std::sqrt(squares / (count - 1)) <= sampling.spreads.at(values.size());
}

}  // namespace mkb
