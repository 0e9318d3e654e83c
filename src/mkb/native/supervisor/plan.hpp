// One whole evaluation, as targets/plan.py asks for it.
#pragma once

#include "supervisor/inputs.hpp"
#include "supervisor/outputs.hpp"

namespace mkb {

// The inputs of one call. Keys come from a one-way function of the seed, so one call's inputs tell nothing of the next.
struct Draw {
  int64_t key;
  int64_t edge;  // 0 for ordinary values, then the sets of edge values, then the hidden draws.
  int64_t lot;   // A random number for the choices that a kernel must not foresee, such as which timed calls are kept.

  static Draw read(Reader& in) { return {in.integer(), in.integer(), in.integer()}; }
};

struct Source {
  std::string_view constant;
  std::vector<Distribution> by_edge;  // Empty for a constant or omitted input.

  static Source read(Reader& in) { return {in.blob(), in.list(Distribution::read)}; }
};

// One shape of the task.
struct Case {
  std::string_view config;
  std::vector<Source> sources;
  int64_t edge_count;
  Tolerance tolerance;
  bool measured;             // Whether the baseline runs too, and both sides are timed or traced.
  std::vector<Draw> checks;  // Calls that are all verified.
  std::vector<Draw> beyond;  // Likewise, on values beyond the stated ranges, where failing is no verdict.
  std::vector<Draw> timed;   // As many as sampling could use. Empty where the case is not timed.

  static Case read(Reader& in) {
    return {in.blob(), in.list(Source::read), in.integer(),        Tolerance::read(in),
            in.flag(), in.list(Draw::read),   in.list(Draw::read), in.list(Draw::read)};
  }
};

// targets/sampling.py explains the terms.
struct Sampling {
  int64_t budget_ns, min_repetitions;  // The time limit, which holds once there have been that many repetitions.
  int64_t settling_ns;
  int64_t repetition_ns;  // A repetition has fewer rounds, and then shorter blocks, to keep within this.
  int64_t rounds, settling_calls, block_calls;  // The upper limit of each.
  int64_t min_calls;                            // The calls needed before sampling can end for being precise.
  int64_t kept_calls;
  int64_t slow_ns, slow_ratio;  // A kernel is slow if every call takes this long, and this many times the baseline's.
  std::vector<float> spreads;   // By number of repetitions, the greatest standard deviation that is precise enough.

  size_t draws_each() const { return 2 * settling_calls + rounds * block_calls; }

  static Sampling read(Reader& in) {
    return {in.integer(), in.integer(), in.integer(), in.integer(), in.integer(), in.integer(),
            in.integer(), in.integer(), in.integer(), in.integer(), in.integer(), in.reals()};
  }
};

// Something to count, as perf_event_open numbers it.
struct Event {
  int64_t type, config;

  static Event read(Reader& in) { return {in.integer(), in.integer()}; }
};

struct Plan {
  std::vector<std::string> kernel_command;    // Empty where the baseline runs alone.
  std::vector<std::string> baseline_command;  // Empty where there is no baseline.
  std::vector<std::string> peer_command;      // Another engine, which takes turns with a whole model. Mostly empty.
  std::vector<std::string> probe_command;     // Empty where the hardware's limits are not measured.
  std::vector<int64_t> cores;                 // Empty where nothing is timed, and so nothing is pinned.
  int64_t required_guards;
  int64_t step_limit_ns;
  bool whole_model;  // Whether the cases are samples of a whole model.
  bool kernel_may_pack;
  bool traced;   // Whether the workers are emulators that count the checks, which then take the place of timed calls.
  bool sampled;  // Whether the kernel's worker samples where the kernel's time goes, after the checks.
  int64_t profiles;
  Sampling sampling;
  std::vector<Event> events;
  std::vector<Case> cases;

  // Reads a plan. The plan refers to `bytes`, which must outlive it.
  static Plan read(std::string_view bytes) {
    Reader in(bytes);
    if (in.integer() != kProtocolVersion) throw std::runtime_error("the plan is in another version of the protocol");
    return {
        in.texts(),         in.texts(), in.texts(), in.texts(), in.integers(), in.integer(),       in.integer(),
        in.flag(),          in.flag(),  in.flag(),  in.flag(),  in.integer(),  Sampling::read(in), in.list(Event::read),
        in.list(Case::read)};
  }
};

}  // namespace mkb
