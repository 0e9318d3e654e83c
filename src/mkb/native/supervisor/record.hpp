// All that is observed of one side, over all its sittings. targets/observation.py reads it.
#pragma once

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

// The life of one worker.
struct Sitting {
  std::vector<Timing> idle;  // Steps that compute nothing, made before a kernel is loaded and could skew them.
  Timing prepare{};
  std::vector<Timing> calls;      // Those that count.
  std::vector<Timing> uncounted;  // Those that settle and warm up, but for the worker's first.
};

struct Record {
  explicit Record(size_t kept_calls) : by_lot(kept_calls) {}

  std::optional<Failure> failure;
  std::string printed, profile;
  int64_t guards = 0;
  std::vector<Sitting> sittings;
  std::vector<Call> checks;
  Shortlist by_lot;
  Shortlist fastest{1};       // A kernel that skips its work now and then makes just those calls the fastest.
  Shortlist disputed{1};      // The call in which the two sides disagreed most, if they ever did.
  std::vector<Call> changed;  // Checks that gave other bits when they were repeated among the timed calls.
  std::vector<int64_t> cores;
  std::vector<std::vector<int64_t>> counts;
  std::vector<Call> beyond;
  std::optional<Failure> beyond_failure;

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
      out.list(call.outputs, [&](const Output& output) {
        out.blob({reinterpret_cast<const char*>(output.words.data()), 4 * output.words.size()});
      });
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
    out.list(sittings, [&](const Sitting& sitting) {
      out.list(sitting.idle, write_timing);
      write_timing(sitting.prepare);
      out.list(sitting.calls, write_timing);
      out.list(sitting.uncounted, write_timing);
    });
    for (const auto* calls : {&checks, &disputed.calls(), &by_lot.calls(), &fastest.calls(), &changed}) {
      out.list(*calls, write_call);
    }
    out.blob(profile);
    write_integers(cores);
    out.list(counts, write_integers);
    out.list(beyond, write_call);
    write_failure(beyond_failure);
  }
};

}  // namespace mkb
