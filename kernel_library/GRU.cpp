#include "shared/recurrence.hpp"

namespace kernels {

// The reset gate stands between the state and the candidate, so the candidate's share of R is a product of its own.
class Gru : public Recurrence {
 public:
  Gru() : Recurrence(kGates, /*states=*/1, {"Sigmoid", "Tanh"}, /*joint_gates=*/kCandidate) {}

  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    resets_last_ = flag(op, "linear_before_reset");
    Recurrence::prepare(op);
    reset_states_ = RealScratch(directions_ * batch_, hidden_);
    shares_ = RealScratch(directions_ * batch_, hidden_);
  }

 private:
  enum Gate { kUpdateGate, kResetGate, kCandidate, kGates };

  void add_other_gates(const mkb::Op& op, const Step& step) const override {
    const int64_t n = hidden_, d = step.direction, first = d * batch_;
    const Real* bias = op.has_input(kB) ? input(op, kB) + (d * 2 * kGates + kGates + kCandidate) * n : nullptr;
    for (int64_t b = step.first; b < step.last; ++b) {
      Real* gates = step.gates + gate_rows_[b];
      activation(d, 0)(gates, kCandidate * n, clip_, gates);
      copy_state(bias, shares_[first + b]);
      if (resets_last_) continue;
      const Real *h = state(0, d, b), *reset = gates + kResetGate * n;
      Real* reset_state = reset_states_[first + b];
      for_each_vector<Real>(
          n, [&](int64_t i, auto lanes) { store(reset_state + i, load(reset + i, lanes) * load(h + i)); });
    }
    add_product(other_weights_, step, resets_last_ ? state(0, d, 0) : reset_states_[first], shares_[first],
                state_rows_);
  }

  void update(const mkb::Op&, int64_t direction, int64_t sequence, Real* gates) const override {
    const int64_t n = hidden_;
    Real *h = state(0, direction, sequence), *candidate = shares_[direction * batch_ + sequence];
    for_each_vector<Real>(n, [&](int64_t i, auto lanes) {
      const Reals reset = resets_last_ ? load(gates + kResetGate * n + i, lanes) : reals(1);
      store(candidate + i, mul_add(reset, load(candidate + i), load(gates + kCandidate * n + i, lanes)));
    });
    activation(direction, 1)(candidate, n, clip_, candidate);
    for_each_vector<Real>(n, [&](int64_t i, auto lanes) {
      const Reals keep = load(gates + kUpdateGate * n + i, lanes);
      store(h + i, mul_add(keep, load(h + i), (reals(1) - keep) * load(candidate + i)), lanes);
    });
  }

  bool resets_last_ = false;
  RealScratch reset_states_, shares_;  // They lie as the states do.
};

}  // namespace kernels

MKB_KERNEL(kernels::Gru)
