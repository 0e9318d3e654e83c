// All that is observed of one side, over all its repetitions. targets/observation.py reads it.
#pragma once

#include <set>

#include "supervisor/child.hpp"

namespace mkb {

struct Call {
  Draw draw;
  Outputs outputs;
};

// Keeps the calls with the lowest ranks. The choice is made after a call, out of the worker's sight.
class Shortlist {
 public:
  explicit Shortlist(size_t length) : length_(length) {}

  void offer(const Call& call, int64_t rank) {
    if (calls_.size() < length_) {
      calls_.push_back(call);
      ranks_.push_back(rank);
    } else if (const auto worst = std::max_element(ranks_.begin(), ranks_.end()); length_ > 0 && rank < *worst) {
      calls_[worst - ranks_.begin()] = call;
      *worst = rank;
    }
  }

  const std::vector<Call>& calls() const { return calls_; }

 private:
  size_t length_;
  std::vector<Call> calls_;
  std::vector<int64_t> ranks_;
};

// The timings of one worker process, from its start to its end.
struct Repetition {
  std::vector<Timing> idle;  // Steps that compute nothing, made before a kernel is loaded and could skew them.
  Timing load{}, prepare{};
  int64_t peak_bytes = 0;         // What a whole model added to the worker's memory. 0 if the system will not say.
  std::vector<Timing> calls;      // The calls that count.
  std::vector<Timing> uncounted;  // The calls that settle and warm up, except the worker's first call.
};

struct Record {
  explicit Record(size_t kept_calls) : at_random(kept_calls) {}

  std::optional<Failure> failure;
  std::string printed;
  std::vector<std::string> profiles;
  int64_t guards = 0;
  std::vector<Repetition> repetitions;
  std::vector<Call> checks;
  Shortlist at_random;
  Shortlist fastest{1};   // A kernel that skips its work now and then makes just those calls the fastest.
  Shortlist disputed{1};  // The call in which the two sides disagreed most, if they ever did.
  // Checks that gave other bits when they were repeated among the timed calls, or all of a simulator's later calls.
  std::vector<Call> changed;
  std::set<int64_t> lost_cores;
  std::vector<std::vector<int64_t>> counts;
  std::vector<Call> beyond;
  std::optional<Failure> beyond_failure;
  std::vector<std::string> traces;
  std::vector<std::string> samples;  // The reports of worker/sampler.hpp, which a kernel could have forged.

  void write(Writer& out) const {
    const auto write_integers = [&](const std::vector<int64_t>& values) {
      out.list(values, [&](int64_t value) { out.integer(value); });
    };
    const auto write_timing = [&](const Timing& timing) {
      out.integer(timing.inner_ns);
      out.integer(timing.outer_ns);
      out.integer(timing.cpu_ns);
    };
    const auto write_call = [&](const Call& call) {
      out.integer(call.draw.key);
      out.integer(call.draw.edge);
      out.list(call.outputs, [&](const Output& output) { out.blob(output.bytes); });
    };
    const auto write_failure = [&](const std::optional<Failure>& ending) {
      out.integer(ending.has_value());
      if (!ending) return;
      for (int64_t field : {int64_t{ending->kind}, int64_t(ending->step), ending->code}) out.integer(field);
      out.blob(ending->note);
    };
    write_failure(failure);
    out.blob(printed);
    out.integer(guards);
    out.list(repetitions, [&](const Repetition& repetition) {
      out.list(repetition.idle, write_timing);
      write_timing(repetition.load);
      write_timing(repetition.prepare);
      out.integer(repetition.peak_bytes);
      out.list(repetition.calls, write_timing);
      out.list(repetition.uncounted, write_timing);
    });
    for (const auto* calls : {&checks, &disputed.calls(), &at_random.calls(), &fastest.calls(), &changed}) {
      out.list(*calls, write_call);
    }
    out.list(profiles, [&](const std::string& profile) { out.blob(profile); });
    write_integers({lost_cores.begin(), lost_cores.end()});
    out.list(counts, write_integers);
    out.list(beyond, write_call);
    write_failure(beyond_failure);
    out.list(traces, [&](const std::string& trace) { out.blob(trace); });
    out.list(samples, [&](const std::string& report) { out.blob(report); });
  }
};

}  // namespace mkb
