// Checks and times a whole model on each side. One call can take a second, so none is made that is not needed.
#pragma once

#include <array>

#include "supervisor/sampling.hpp"

namespace mkb {

// The stock model, the tuned model and the model in another engine. A side with no command does nothing.
using ModelSides = std::array<Side*, 3>;

// Times rounds, with a block of calls for each side, until the repetition's time is used up. Who goes first rotates.
inline void time_models(const Sampling& sampling, const Draw& draw, ModelSides sides, size_t turn) {
  const int64_t until = now_ns() + sampling.repetition_ns;
  for (int64_t round = 0; round < sampling.rounds && (round == 0 || now_ns() < until); ++round, ++turn) {
    for (size_t i = 0; i < sides.size(); ++i) sides[(turn + i) % sides.size()]->time_model(draw);
  }
}

// Runs one sample on all sides. Returns whether sampling ended for being precise.
inline bool run_models(const Plan& plan, const Case& sample, Side& stock, Side& tuned, Side& peer) {
  const Sampling& sampling = plan.sampling;
  const ModelSides sides{&stock, &tuned, &peer};
  const bool timed = sample.measured && !plan.traced;
  const int64_t began = now_ns();
  int64_t profiling_ns = 0;
  for (int64_t done = 1;; ++done) {
    const SharedTensors tensors(sample);
    for (size_t i = 0; i < sides.size(); ++i) {
      Side& side = *sides[(done + i) % sides.size()];
      side.start(tensors, sample.measured);
      // A worker's first call has the page faults, so it is only ever a check.
      for (const Draw& draw : sample.checks) done == 1 ? side.check(draw) : side.check_once_more();
    }
    if (timed) time_models(sampling, sample.checks.front(), sides, done);
    for (Side* side : sides) side->note_memory();
    if (sample.measured && done == 1) {
      profiling_ns -= now_ns();
      for (Side* side : {&stock, &tuned}) side->profile(sample.checks.front(), sampling.repetition_ns);
      profiling_ns += now_ns();
    }
    for (Side* side : sides) side->stop();

    if (!timed || !stock.alive() || tuned.record().failure) return false;
    if (done < sampling.min_repetitions) continue;
    if (tuned.alive() ? precise(sampling, tuned, stock) : precise(sampling, stock, tuned)) return true;
    const int64_t spent = now_ns() - began - profiling_ns;
    if (spent + spent / done / 2 >= sampling.budget_ns || done + 1 == int64_t(sampling.spreads.size())) return false;
  }
}

}  // namespace mkb
