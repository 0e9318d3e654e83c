// Carries out one evaluation on the target: a plan on standard input, an observation on standard output.
// It judges nothing, and is never told the expected values.
#include <cstdio>
#include <cstdlib>

#include "supervisor/sampling.hpp"

namespace mkb {
namespace {

// Checks come again at places among the timed calls that the kernel cannot foresee, so it cannot be careful only while
// it is being verified. This worker has not seen those inputs. Edge values come in every sitting, and each hidden draw
// in one of every `turns`.
Side::Surprises surprises_for(const Case& shape, const Side& kernel, const Pace& pace, int64_t turn, int64_t turns,
                              uint64_t lot) {
  Side::Surprises surprises;
  for (const Call& check : kernel.record().checks) {
    const int64_t edge = check.draw.edge;
    const bool due = edge > shape.edge_count ? (static_cast<uint32_t>(check.draw.key) + turn) % turns == 0 : edge > 0;
    if (due) surprises.emplace(random_bits(edge, lot) % (pace.counted_calls() + 1), &check);
  }
  return surprises;
}

// Both sides get the same inputs. They take turns to go first, so that a drift in speed falls on both alike.
void time_in_turns(const Sampling& sampling, const Pace& pace, const Draw* draws, bool kernel_first,
                   Side::Surprises surprises, Side& kernel, Side& baseline) {
  Side::Surprises none;
  const Draw* const spare = draws + sampling.settling_calls;
  const auto round = [&](const Draw* first, size_t calls, Side::Surprises& due) {
    const auto turn = [&](Side& side, Side& other) {
      if (calls > 1) side.warm_up(other, spare, sampling.settling_calls);
      side.time_block(first, calls, &side == &kernel ? due : none);
    };
    if (!kernel_first) turn(baseline, kernel);
    turn(kernel, baseline);
    if (kernel_first) turn(baseline, kernel);
    kernel.shortlist(baseline);
    baseline.shortlist(kernel);
    kernel_first = !kernel_first;
  };
  // For a few milliseconds after starting a process, a core can run a quarter slower.
  const int64_t settled = now_ns() + pace.settling_ns;
  for (int64_t i = 0; i < sampling.settling_calls && now_ns() < settled; ++i) round(draws + i, 1, none);
  draws += 2 * sampling.settling_calls;
  const int64_t overdue = now_ns() + 30 * sampling.sitting_ns;  // For a kernel that slows down once the pace is set.
  for (int64_t i = 0; i < pace.rounds && kernel.alive(); ++i) {
    round(draws + i * pace.block_calls, pace.block_calls, surprises);
    if (now_ns() > overdue) break;
  }
}

// The first sitting, which also makes the checks. Returns when its timing began.
int64_t first_sitting(const Plan& plan, const Case& shape, Side& kernel, Side& baseline) {
  const bool timed = !shape.timed.empty();
  const Bench bench(shape);
  const Counters counters(timed ? plan.events : std::vector<Event>{});
  kernel.sit(bench, timed);
  for (const Draw& draw : shape.checks) kernel.check(draw);
  int64_t began = 0;
  if (timed && kernel.alive()) {
    baseline.sit(bench, timed);
    for (const Draw& draw : shape.checks) {
      if (draw.edge == 0) baseline.check(draw);
    }
    began = now_ns();
    const Pace pace = Pace::of(plan.sampling, kernel, baseline);
    time_in_turns(plan.sampling, pace, shape.timed.data(), true, {}, kernel, baseline);
    baseline.profile(shape.timed.front());
    if (counters.available() && !slow(plan.sampling, kernel, baseline))
      kernel.count(counters, &shape.timed.at(plan.sampling.draws_each()));
  }
  // Here a kernel cannot tell these calls from timed ones by counting. They take nothing from the time for sampling.
  const int64_t paused = now_ns();
  kernel.go_beyond(shape.beyond);
  began += now_ns() - paused;
  kernel.leave();
  baseline.leave();
  return began;
}

// A process's addresses and pages can sway its speed by more than its calls differ, so each sitting has new ones.
// Returns whether sampling ended for being precise.
bool more_sittings(const Sampling& sampling, const Case& shape, int64_t began, Side& kernel, Side& baseline) {
  // A slow kernel's second sitting is its last, and repeats no checks. One that speeds up there still has all to come.
  const int64_t turns = std::max<int64_t>(sampling.min_sittings - 1, 1);
  int64_t turn = 0;
  for (int64_t number = 1; kernel.alive() && !shape.timed.empty(); ++number) {
    const bool is_slow = slow(sampling, kernel, baseline), checked = turn >= turns;
    if (is_slow && number > 1) break;
    if (checked && precise(sampling, kernel, baseline)) return true;
    const int64_t spent = now_ns() - began;
    const bool no_time = checked && spent + spent / number / 2 >= sampling.budget_ns;
    if (no_time || number + 1 == int64_t(sampling.spreads.size())) break;

    const Draw* draws = &shape.timed.at(number * sampling.draws_each());
    const Pace pace = Pace::of(sampling, kernel, baseline);
    const bool kernel_first = number % 2 == 0;
    const Bench bench(shape);
    (kernel_first ? kernel : baseline).sit(bench, true);
    (kernel_first ? baseline : kernel).sit(bench, true);
    const auto surprises = is_slow ? Side::Surprises{} : surprises_for(shape, kernel, pace, turn++, turns, draws->lot);
    time_in_turns(sampling, pace, draws, kernel_first, surprises, kernel, baseline);
    kernel.leave();
    baseline.leave();
  }
  return false;
}

// Returns whether the kernel lived through it.
bool observe(const Plan& plan, const Case& shape, Writer& out) {
  Side kernel(plan.kernel_command, plan, Side::Trust::Kernel);
  Side baseline(plan.baseline_command, plan, Side::Trust::Baseline);
  const int64_t began = first_sitting(plan, shape, kernel, baseline);
  out.integer(more_sittings(plan.sampling, shape, began, kernel, baseline));

  kernel.record().write(out);
  const bool has_baseline = baseline.record().failure || !baseline.record().sittings.empty();
  out.integer(has_baseline);
  if (has_baseline) baseline.record().write(out);
  return kernel.alive();
}

// The least difference that the clock shows between two readings.
int64_t clock_tick_ns() {
  int64_t tick = INT64_MAX;
  for (int i = 0; i < 8; ++i) {
    const int64_t start = now_ns();
    int64_t end = start;
    while (end == start) end = now_ns();
    tick = std::min(tick, end - start);
  }
  return tick;
}

void supervise() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Where there is no Landlock, as on most phones, a kernel could otherwise read the plan through /proc.
  prctl(PR_SET_DUMPABLE, 0);
  // Whoever started this program may have ignored or blocked signals that it and its workers depend on.
  for (int number : {SIGCHLD, SIGXFSZ}) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  const std::string bytes = read_all(STDIN_FILENO);
  const Plan plan = Plan::read(bytes);
  pin(0, plan.cores.at(0));
  Writer out;
  out.integer(kProtocolVersion);
  out.integer(clock_tick_ns());
  for (const Case& shape : plan.cases) {
    out.integer(true);
    if (!observe(plan, shape, out)) break;
  }
  out.integer(false);
  write_all(STDOUT_FILENO, out.bytes());
}

}  // namespace
}  // namespace mkb

int main(int argc, char** argv) {
  if (argc > 1) fcntl(std::atoi(argv[1]), F_SETFD, FD_CLOEXEC);  // The timing lock, which no worker may inherit.
  try {
    mkb::supervise();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "supervisor: %s\n", error.what());
    return 1;
  }
}
