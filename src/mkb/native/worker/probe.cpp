// Measures what the device can do at best with a task's tensors:  probe floats|bytes BYTES_OF_EACH_INPUT...
//
// Each Step::Profile moves the task's bytes and computes nothing, and then multiplies and moves nothing.
// targets/limits.py reads the times.
#include "sandbox/profiles.hpp"
#include "worker/multipliers.hpp"
#include "worker/pool.hpp"
#include "worker/serve.hpp"

namespace mkb {
namespace {

constexpr int64_t kOperations = 1 << 22;  // For each thread, as in targets/limits.py.
constexpr int kPiecesEach = 8;            // So that a fast core can take work from a slow one.

struct Span {
  Register* begin;
  int64_t count;
};

// Returns the whole registers in one of `parts` equal parts of each slot's first bytes.
std::vector<Span> part_of(const std::vector<Slot>& slots, const std::vector<int64_t>& bytes, int part, int parts) {
  std::vector<Span> spans;
  for (size_t i = 0; i < slots.size(); ++i) {
    const int64_t count = bytes.at(i) / sizeof(Register), first = count * part / parts;
    spans.push_back({reinterpret_cast<Register*>(slots[i].data) + first, count * (part + 1) / parts - first});
  }
  return spans;
}

// Reads and writes side by side while there is some of each to do, as a kernel would.
void move(const std::vector<Span>& reads, const std::vector<Span>& writes) {
  Span from{}, to{};
  auto next_read = reads.begin(), next_write = writes.begin();
  const auto sweep = [&](int64_t count, auto visit) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) visit(i);
    for (Span* span : {&from, &to}) {
      if (span->count) *span = {span->begin + count, span->count - count};
    }
  };
  while (true) {
    while (!from.count && next_read != reads.end()) from = *next_read++;
    while (!to.count && next_write != writes.end()) to = *next_write++;
    Register *const x = from.begin, *const y = to.begin;
    if (from.count && to.count) {
      sweep(std::min(from.count, to.count), [=](int64_t i) { y[i] = kept(x[i]); });
    } else if (from.count) {
      sweep(from.count, [=](int64_t i) { kept(x[i]); });
    } else if (to.count) {
      sweep(to.count, [=, zero = kept(Register{})](int64_t i) { y[i] = zero; });
    } else {
      return;
    }
  }
}

template <class Multiplier>
void multiply(int64_t operations) {
  Register sums[kChains] = {};
  const Register factor = kept(Register{});
  for (int64_t left = operations; left > 0; left -= kChains * Multiplier::kOperations) {
#pragma GCC unroll 24
    for (int chain = 0; chain < kChains; ++chain) sums[chain] = kept(Multiplier::step(sums[chain], factor));
  }
}

template <class Action>
int64_t time_of(Action action) {
  const int64_t start = now_ns();
  action();
  return now_ns() - start;
}

[[noreturn]] void probe(bool of_bytes, const std::vector<int64_t>& read) {
  const Worker worker;
  const int threads = worker.config.threads;
  int64_t guards = sandbox::enter({}, worker.config.memory_limit, worker.config.output_limit);
  prctl(PR_SET_DUMPABLE, 0);
  Pool pool(threads, [](const std::function<void()>& help) { help(); });
  guards |= sandbox::seal_kernel();

  std::vector<int64_t> written;
  for (const TensorSpec& spec : worker.config.outputs) written.push_back(spec.role == Role::Output ? spec.bytes() : 0);
  const detail::Node none;
  const Op op(none, pool);
  bool shared = false;
  worker.serve(guards, [&](Step step) {
    if (step != Step::Profile) return;
    // Small tensors are moved before a thread has woken, so one thread and all threads take turns.
    const int parts = (shared = !shared) ? threads : 1;
    std::vector<std::vector<Span>> reads, writes;
    for (int part = 0; part < parts; ++part) {
      reads.push_back(part_of(worker.arena.inputs, read, part, parts));
      writes.push_back(part_of(worker.arena.outputs, written, part, parts));
    }
    const int64_t traffic = time_of([&] { op.parallel_for(parts, [&](int64_t i) { move(reads[i], writes[i]); }); });
    const auto compute = [&] {
      op.parallel_for(threads * kPiecesEach, [&](int64_t) {
        (of_bytes ? multiply<ByteMultiplier> : multiply<RealMultiplier>)(kOperations / kPiecesEach);
      });
    };
    compute();  // Wakes the threads and the vector units.
    worker.report({{"traffic", std::to_string(parts), traffic}, {"arithmetic", "", time_of(compute) / threads}});
    pool.rest();
  });
}

}  // namespace
}  // namespace mkb

int main(int argc, char** argv) {
  std::vector<int64_t> read;
  for (int i = 2; i < argc; ++i) read.push_back(std::atoll(argv[i]));
  mkb::probe(argv[1] == std::string("bytes"), read);
}
