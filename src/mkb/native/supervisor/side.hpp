// One side of the comparison, the kernel or the baseline, with a new worker for each repetition. After a failure the
// side does nothing.
#pragma once

#include <map>
#include <numeric>

#include "supervisor/counters.hpp"
#include "supervisor/placement.hpp"
#include "supervisor/record.hpp"

namespace mkb {

class Side {
 public:
  // A kernel's clock is checked, and it must keep out of its outputs' margins. MNN pads its own tensors.
  enum class Trust { Kernel, Baseline };

  // Checks to repeat, by how many counted calls come before each.
  using Repeats = std::multimap<size_t, const Call*>;

  Side(const std::vector<std::string>& command, const Plan& plan, Trust trust)
      : command_(command), plan_(plan), trust_(trust), record_(plan.sampling.kept_calls) {}

  bool alive() const { return !command_.empty() && !record_.failure; }
  const Record& record() const { return record_; }

  // Returns what a call costs, with the filling and copying around it. A busy machine's stalls do not count, unless
  // they are long.
  int64_t call_cost_ns() const {
    if (!alive() || costs_ns_.empty()) return 0;
    const int64_t mean = std::accumulate(costs_ns_.begin(), costs_ns_.end(), int64_t{0}) / costs_ns_.size();
    std::vector<int64_t> costs = costs_ns_;
    const auto lower_quartile = costs.begin() + costs.size() / 4;
    std::nth_element(costs.begin(), lower_quartile, costs.end());
    return std::max(*lower_quartile, mean / 8);
  }

  // Returns how much longer than usual the workers have taken to start since this was last asked. On Android, an engine
  // brings the system's framework with it, and loading that could use up the time for sampling.
  int64_t take_delay_ns() { return std::exchange(delay_ns_, 0); }

  // Starts a repetition. `tensors` must last until stop().
  void start(const SharedTensors& tensors, bool measured) {
    if (!alive()) return;
    const bool timed = measured && !plan_.traced;
    tensors_ = &tensors;
    counted_ = measured && plan_.traced;
    if (plan_.traced) tracing_.emplace(counted_);
    child_.emplace(command_, tensors, tracing_ ? &*tracing_ : nullptr, plan_.step_limit_ns);
    layouts_ = tensors.row_major();
    warm_ = false;
    warm_ups_ = 0;
    attempt([&] {
      delay_ns_ += std::max<int64_t>(0, child_->step(Step::Start).outer_ns - kUsualStartNs);
      record_.guards = tensors.mailbox().guards;
      if (plan_.required_guards & ~record_.guards) {
        throw Failure{Failure::Exited, Step::Start, 0, "could not be sandboxed"};
      }
      placement_.emplace(child_->pid(), plan_.cores);
      Repetition& repetition = record_.repetitions.emplace_back();
      for (int i = 0; timed && trust_ == Trust::Kernel && i <= kIdleSteps; ++i) {
        const Timing timing = step(Step::Idle, {}, spare_);
        if (i > 0) repetition.idle.push_back(timing);
      }
      if (plan_.whole_model) idle_bytes_ = child_->memory_bytes("VmRSS");
      repetition.load = child_->step(Step::Load);
      tensors.mailbox().converts_edges = false;
      layouts_ = tensors.layouts_asked_in([&] { repetition.prepare = child_->step(Step::Prepare); },
                                          trust_ == Trust::Baseline || plan_.kernel_may_pack);
      if (!layouts_.refusal.empty()) throw Failure{Failure::BrokeRule, Step::Prepare, 0, layouts_.refusal};
      converts_edges_ = trust_ == Trust::Baseline && tensors.mailbox().converts_edges;
      placement_.emplace(child_->pid(), plan_.cores);  // An engine's threads exist only now.
    });
  }

  void stop() {
    if (child_ && (record_.repetitions.size() <= 1 || record_.failure)) record_.printed = child_->printed();
    child_.reset();
  }

  // Makes a call and keeps it for verifying. An engine is verified on ordinary values only.
  void check(const Draw& draw) {
    if (trust_ == Trust::Baseline && draw.edge > 0) return;
    attempt([&] {
      call(draw, spare_);
      // The first call only fills the caches and the predictor.
      if (counted_ && draw.edge == 0 && !record_.checks.empty()) record_.traces.push_back(tracing_->latest());
      record_.checks.push_back(spare_);
    });
  }

  // Goes through the checks again on new inputs of the same kinds, as far as `instructions` last, and keeps every call.
  // A simulator has no timed calls, and these calls find in their place a kernel that goes wrong later on.
  void check_again(int64_t instructions) {
    attempt([&] {
      const int64_t each = tracing_->latest_instructions();
      tracing_->stop_counting();
      for (const Call& check : record_.checks) {
        if ((instructions -= each) < 0) break;
        call({~check.draw.key, check.draw.edge, 0}, spare_);
        record_.changed.push_back(spare_);
      }
    });
  }

  // Makes the calls on values beyond the stated ranges. They must be a worker's last, as it may not survive them.
  void go_beyond(const std::vector<Draw>& draws) {
    try {
      for (size_t i = 0; alive() && i < draws.size(); ++i) {
        step(Step::Run, draws[i], spare_);
        check_margins();
        record_.beyond.push_back(spare_);
      }
    } catch (const Failure& failure) {
      record_.beyond_failure = failure;
    }
  }

  // Makes calls that do not count, for about as long as a call of the other side has had to cool the core and its
  // caches. The baseline goes by the kernel's longest call since the last warm-up, as a kernel could sleep or thrash in
  // just one call.
  void warm_up(Side& other, const Draw* draws, size_t count) {
    const int64_t away_ns =
        std::max(other.call_cost_ns(), trust_ == Trust::Baseline ? std::exchange(other.longest_ns_, 0) : 0);
    const int64_t until = now_ns() + std::min(away_ns, plan_.sampling.settling_ns) - 2 * call_cost_ns();
    attempt([&] {
      // A kernel never gets the same inputs twice. The baseline may, so that no kernel can make it run out of inputs.
      while (now_ns() < until && (trust_ == Trust::Baseline || warm_ups_ < count))
        uncounted_call(draws[warm_ups_++ % count], spare_);
    });
  }

  // Makes a block of `count` calls. The repeats that fall due are made among the calls, and removed from `repeats`.
  void time_block(const Draw* draws, size_t count, Repeats& repeats) {
    attempt([&] {
      std::vector<Timing>& counted = record_.repetitions.back().calls;
      block_.resize(std::max(block_.size(), count));  // It never shrinks, since new pages are slow.
      block_ns_.resize(count);
      for (size_t i = 0; i < count; ++i) {
        const Timing timing = i > 0 ? call(draws[i], block_[i]) : uncounted_call(draws[i], block_[i]);
        block_ns_[i] = timing.outer_ns;
        if (i > 0) counted.push_back(timing);
        for (auto due = repeats.begin(); due != repeats.end() && due->first <= counted.size();) {
          repeat(*due->second);
          due = repeats.erase(due);
        }
      }
      if (count > 1) placement_->note_lost(record_.lost_cores);
    });
  }

  // Makes the first check again, and keeps the call if it gave other bits. Outputs can be large, so only one is kept.
  void check_once_more() {
    attempt([&] {
      call(record_.checks.front().draw, spare_);
      keep_if_changed();
    });
  }

  // Makes a block of calls of a whole model. The other sides have cooled the caches, which matters if calls are short.
  void time_model(const Draw& draw) {
    attempt([&] {
      const bool is_short = last_ns_ < plan_.sampling.slow_ns;
      if (is_short) uncounted_call(draw, spare_);
      for (int64_t i = 0; i < (is_short ? plan_.sampling.block_calls - 1 : 1); ++i) {
        record_.repetitions.back().calls.push_back(call(draw, spare_));
        keep_if_changed();
      }
      placement_->note_lost(record_.lost_cores);
    });
  }

  void note_memory() {
    if (!alive()) return;
    record_.repetitions.back().peak_bytes = std::max<int64_t>(0, child_->memory_bytes("VmHWM") - idle_bytes_);
  }

  // Picks from the latest block the calls that the judge should verify. `other` has made the same calls.
  void shortlist(const Side& other) {
    for (size_t i = 0; alive() && i < block_ns_.size(); ++i) {
      record_.at_random.offer(block_[i], block_[i].draw.lot);
      if (trust_ == Trust::Baseline) continue;
      record_.fastest.offer(block_[i], block_ns_[i]);
      const int64_t elements =
          other.alive() ? disagreement(block_[i].outputs, other.block_[i].outputs, tensors_->tolerance()) : 0;
      if (elements > 0) record_.disputed.offer(block_[i], -elements);
    }
  }

  void count(const Counters& counters, const Draw* draws) {
    attempt([&] {
      for (int i = 0; i < kCountedSteps; ++i) {
        tensors_->set(draws[i], layouts_);
        record_.counts.push_back(counters.count([&] { child_->step(Step::Run); }));
      }
    });
  }

  // Runs with a clock around each operator, as often as the plan says, or twice if that uses up `most_ns`.
  void profile(const Draw& draw, int64_t most_ns = INT64_MAX) { profile(draw, 2, plan_.profiles, most_ns); }

  // A kernel's worker samples its own program counter instead.
  void profile(const Draw& draw, int fewest, int most, int64_t most_ns) {
    const int64_t began = now_ns();
    attempt([&] {
      for (int i = 0; i < most && (i < fewest || now_ns() - began < most_ns); ++i) {
        tensors_->set(draw, layouts_);
        child_->step(Step::Profile);
        (plan_.sampled && trust_ == Trust::Kernel ? record_.samples : record_.profiles).push_back(child_->profile());
      }
    });
  }

 private:
  static constexpr int kIdleSteps = 5, kCountedSteps = 3;
  static constexpr int64_t kUsualStartNs = 10'000'000;

  template <class Action>
  void attempt(Action action) {
    try {
      if (alive()) action();
    } catch (const Failure& failure) {
      record_.failure = failure;
    }
  }

  // Runs a step. The work around it is the same for every step of either side, so each step finds the caches in the
  // same state.
  Timing step(Step step, const Draw& draw, Call& into) {
    tensors_->set(draw, layouts_);
    if (converts_edges_) child_->step(Step::ConvertInputs);
    const Timing timing = child_->step(step);
    if (converts_edges_) child_->step(Step::ConvertOutputs);
    into.draw = draw;
    tensors_->copy_outputs(into.outputs, layouts_);
    return timing;
  }

  void check_margins() const {
    const std::string overrun = tensors_->overrun(layouts_);
    if (trust_ == Trust::Kernel && !overrun.empty()) throw Failure{Failure::BrokeRule, Step::Run, 0, overrun};
  }

  Timing call(const Draw& draw, Call& into) {
    const int64_t start = now_ns();
    const Timing timing = step(Step::Run, draw, into);
    last_ns_ = timing.outer_ns;
    longest_ns_ = std::max(longest_ns_, timing.outer_ns);
    check_margins();
    // The first call has the page faults, and other values than the ordinary ones may take a slow path.
    if (std::exchange(warm_, true) && draw.edge == 0) costs_ns_.push_back(now_ns() - start);
    return timing;
  }

  Timing uncounted_call(const Draw& draw, Call& into) {
    const bool first = !warm_;
    const Timing timing = call(draw, into);
    if (!first) record_.repetitions.back().uncounted.push_back(timing);
    return timing;
  }

  void keep_if_changed() {
    if (record_.changed.empty() && spare_.outputs != record_.checks.front().outputs) record_.changed.push_back(spare_);
  }

  void repeat(const Call& check) {
    call(check.draw, spare_);
    if (spare_.outputs != check.outputs) record_.changed.push_back(spare_);
  }

  const std::vector<std::string>& command_;
  const Plan& plan_;
  const Trust trust_;
  Record record_;

  const SharedTensors* tensors_ = nullptr;
  std::optional<Tracing> tracing_;
  bool counted_ = false;
  bool converts_edges_ = false;  // Whether an engine converts its tensors in steps of their own, off every clock.
  std::optional<Child> child_;
  std::optional<Placement> placement_;
  Layouts layouts_;
  bool warm_ = false;
  size_t warm_ups_ = 0;
  int64_t last_ns_ = 0, longest_ns_ = 0, delay_ns_ = 0, idle_bytes_ = 0;
  std::vector<int64_t> costs_ns_;
  std::vector<Call> block_;
  std::vector<int64_t> block_ns_;
  Call spare_{};
};

}  // namespace mkb
