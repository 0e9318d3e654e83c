#include "shared/recurrence.hpp"

namespace kernels {

class Rnn : public Recurrence {
 public:
  Rnn() : Recurrence(/*gates=*/1, /*states=*/1, {"Tanh"}) {}

 private:
  void update(const mkb::Op&, int64_t direction, int64_t sequence, Real* gates) const override {
    activation(direction, 0)(gates, hidden_, clip_, state(0, direction, sequence));
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::Rnn)
