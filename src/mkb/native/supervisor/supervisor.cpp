// Carries out one evaluation on the target: a plan on standard input, an observation on standard output.
// It judges nothing, and is never told the expected values.
#include <cstdio>
#include <cstdlib>

#include "supervisor/whole_model.hpp"

namespace mkb {
namespace {

// Returns the checks to repeat, at places among the timed calls that the kernel cannot foresee, so that it cannot be
// careful only while it is being verified. The repetition's new worker has not seen those inputs. Edge values come in
// every repetition, and each hidden draw in one of every `turns` repetitions.
Side::Repeats repeats_for(const Case& shape, const Side& kernel, const Pace& pace, int64_t turn, int64_t turns,
                          uint64_t lot) {
  Side::Repeats repeats;
  for (const Call& check : kernel.record().checks) {
    const int64_t edge = check.draw.edge;
    const bool due = edge > shape.edge_count ? (static_cast<uint32_t>(check.draw.key) + turn) % turns == 0 : edge > 0;
    if (due) repeats.emplace(random_bits(edge, lot) % (pace.counted_calls() + 1), &check);
  }
  return repeats;
}

// Times both sides on the same inputs. They take turns to go first, so that a drift in speed falls on both alike.
void time_in_turns(const Sampling& sampling, const Pace& pace, const Draw* draws, bool kernel_first,
                   Side::Repeats repeats, Side& kernel, Side& baseline) {
  Side::Repeats none;
  const Draw* const spare = draws + sampling.settling_calls;
  const auto round = [&](const Draw* first, size_t calls, Side::Repeats& due) {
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
  const int64_t overdue = now_ns() + 30 * sampling.repetition_ns;  // For a kernel that slows down once the pace is set.
  for (int64_t i = 0; i < pace.rounds && kernel.alive(); ++i) {
    round(draws + i * pace.block_calls, pace.block_calls, repeats);
    if (now_ns() > overdue) break;
  }
}

// Runs the first repetition, which also makes the checks. Returns the time at which its timing began.
int64_t first_repetition(const Plan& plan, const Case& shape, Side& kernel, Side& baseline) {
  const bool timed = !shape.timed.empty(), alone = !kernel.alive();
  Side &first = alone ? baseline : kernel, &second = alone ? kernel : baseline;
  const SharedTensors tensors(shape);
  const Counters counters(timed ? plan.events : std::vector<Event>{});
  first.start(tensors, shape.measured);
  for (const Draw& draw : shape.checks) first.check(draw);
  if (plan.sampled) kernel.profile(shape.checks.front(), 1, plan.profiles, plan.sampling.budget_ns);
  int64_t began = 0;
  if (shape.measured && first.alive()) {
    second.start(tensors, true);
    for (const Draw& draw : shape.checks) second.check(draw);
    for (Side* side : {&first, &second}) side->take_delay_ns();
    began = now_ns();
    if (timed)
      time_in_turns(plan.sampling, Pace::of(plan.sampling, first, second), shape.timed.data(), true, {}, first, second);
    // Emulating an instruction takes about ten nanoseconds.
    if (plan.traced) kernel.check_again(plan.sampling.budget_ns / 10);
    baseline.profile(shape.checks.front());
    if (counters.available() && !slow(plan.sampling, kernel, baseline))
      kernel.count(counters, &shape.timed.at(plan.sampling.draws_each()));
  }
  // Here a kernel cannot tell the calls beyond the stated ranges from timed calls by counting. They take nothing from
  // the time for sampling.
  const int64_t paused = now_ns();
  kernel.go_beyond(shape.beyond);
  began += now_ns() - paused;
  kernel.stop();
  baseline.stop();
  return began;
}

// Runs the later repetitions, and returns whether sampling ended for being precise. A process's addresses and pages can
// sway its speed by more than its calls differ, so each repetition has new workers.
bool more_repetitions(const Sampling& sampling, const Case& shape, int64_t began, Side& kernel, Side& baseline) {
  // A slow kernel's second repetition is its last, and repeats no checks. A kernel that speeds up there still has all
  // the repeated checks to come.
  const int64_t turns = std::max<int64_t>(sampling.min_repetitions - 1, 1);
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
    const SharedTensors tensors(shape);
    (kernel_first ? kernel : baseline).start(tensors, true);
    (kernel_first ? baseline : kernel).start(tensors, true);
    began += kernel.take_delay_ns() + baseline.take_delay_ns();
    const auto repeats = is_slow ? Side::Repeats{} : repeats_for(shape, kernel, pace, turn++, turns, draws->lot);
    time_in_turns(sampling, pace, draws, kernel_first, repeats, kernel, baseline);
    kernel.stop();
    baseline.stop();
  }
  return false;
}

// Runs a kernel and its baseline on one case. Returns whether sampling ended for being precise.
bool run_kernel(const Plan& plan, const Case& shape, Side& kernel, Side& baseline) {
  const int64_t began = first_repetition(plan, shape, kernel, baseline);
  // A baseline that runs alone is sampled as a kernel with no baseline would be.
  const bool alone = plan.kernel_command.empty();
  return more_repetitions(plan.sampling, shape, began, alone ? baseline : kernel, alone ? kernel : baseline);
}

// Runs one case and writes its observation. Returns whether to go on to the next.
bool observe(const Plan& plan, const Case& shape, Writer& out) {
  const std::vector<std::string> none;
  Side kernel(plan.kernel_command, plan, Side::Trust::Kernel);
  Side baseline(plan.baseline_command, plan, Side::Trust::Baseline);
  Side peer(shape.measured ? plan.peer_command : none, plan, Side::Trust::Baseline);
  out.integer(plan.whole_model ? run_models(plan, shape, baseline, kernel, peer)
                               : run_kernel(plan, shape, kernel, baseline));

  kernel.record().write(out);
  for (const Record* record : {&baseline.record(), &peer.record()}) {
    const bool ran = record->failure || !record->repetitions.empty();
    out.integer(ran);
    if (ran) record->write(out);
  }
  if (!plan.whole_model) return kernel.alive();
  return !shape.measured || (baseline.alive() && !kernel.record().failure);
}

// Returns the probe's reports. It runs when the kernel's workers are gone, so a kernel cannot slow it down.
std::vector<std::string> probe_limits(const Plan& plan) {
  constexpr int kFewestSteps = 8, kMostSteps = 48;
  constexpr int64_t kMostNs = 20'000'000;
  const Case& shape = plan.cases.front();
  if (plan.probe_command.empty() || shape.timed.empty()) return {};
  const SharedTensors tensors(shape);
  Side probe(plan.probe_command, plan, Side::Trust::Baseline);
  probe.start(tensors, true);
  probe.profile(shape.checks.front(), kFewestSteps, kMostSteps, kMostNs);
  probe.stop();
  return probe.alive() ? probe.record().profiles : std::vector<std::string>{};
}

// Returns the least difference that the clock shows between two readings.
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

// Makes the system end the workers, which inherit this, before anything else if it runs out of memory. What adb starts
// would otherwise outlast every app on the phone.
void be_expendable() {
  const File score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  [[maybe_unused]] const ssize_t written = write(score.fd(), "1000", 4);  // A system may refuse.
}

void supervise() {
  be_expendable();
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
  if (!plan.cores.empty()) pin(0, plan.cores[0]);
  Writer out;
  out.integer(kProtocolVersion);
  out.integer(clock_tick_ns());
  std::vector<std::string> limits;
  for (const Case& shape : plan.cases) {
    out.integer(true);
    const bool go_on = observe(plan, shape, out);
    if (&shape == &plan.cases.front() && (go_on || plan.kernel_command.empty())) limits = probe_limits(plan);
    if (!go_on) break;
  }
  out.integer(false);
  out.list(limits, [&](const std::string& report) { out.blob(report); });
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
