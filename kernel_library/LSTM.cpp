#include "shared/recurrence.hpp"

namespace kernels {

class Lstm : public Recurrence {
 public:
  Lstm() : Recurrence(kGates, /*states=*/2, {"Sigmoid", "Tanh", "Tanh"}) {}

  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    Recurrence::prepare(op);
    check_size(op, kPeepholes, 3 * hidden_);
    couples_gates_ = flag(op, "input_forget");
  }

 private:
  static constexpr int kPeepholes = kInitialStates + 2;
  enum Gate { kInputGate, kOutputGate, kForgetGate, kCellGate, kGates };

  // Each loop does one thing, so that its iterations are short enough for the processor to overlap.
  void update(const mkb::Op& op, int64_t direction, int64_t sequence, Real* gates) const override {
    const int64_t n = hidden_;
    Real *h = state(0, direction, sequence), *c = state(1, direction, sequence);
    const Real* peepholes = input(op, kPeepholes);
    const auto activate = [&](Gate gate) {
      Real* sums = gates + gate * n;
      if (peepholes && gate != kCellGate) {
        for (int64_t i = 0; i < n; ++i) sums[i] += peepholes[(direction * 3 + gate) * n + i] * c[i];
      }
      activation(direction, gate == kCellGate)(sums, n, clip_, sums);
    };
    for (const Gate gate : {kInputGate, kForgetGate, kCellGate}) activate(gate);
    for_each_vector<Real>(n, [&](int64_t i, auto lanes) {
      const Reals admit = load(gates + kInputGate * n + i, lanes);
      const Reals keep = couples_gates_ ? reals(1) - admit : load(gates + kForgetGate * n + i, lanes);
      store(c + i, mul_add(keep, load(c + i), admit * load(gates + kCellGate * n + i, lanes)), lanes);
    });
    activate(kOutputGate);  // Its peephole sees the new cell.
    activation(direction, 2)(c, n, kInfinity, h);
    for_each_vector<Real>(
        n, [&](int64_t i, auto lanes) { store(h + i, load(gates + kOutputGate * n + i, lanes) * load(h + i)); });
  }

  bool couples_gates_ = false;
};

}  // namespace kernels

MKB_KERNEL(kernels::Lstm)
