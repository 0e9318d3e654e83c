// What recurrent operators share: directions, layouts, sequence lengths and the two products. A cell does the rest.
// The input's share of every gate is one large product. Only the hidden state's share must wait for the step before.
#pragma once

#include "gate_activation.hpp"
#include "product.hpp"
#include "tensors.hpp"

namespace kernels {

class Recurrence : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const Shape &x = op.input(kX).shape(), &w = op.input(kW).shape(), &r = op.input(kR).shape();
    require(x.size() == 3 && w.size() == 3 && r.size() == 3, "X, W and R must have rank 3");
    const std::string direction = op.attr<std::string>("direction", "forward");
    batch_first_ = flag(op, "layout");
    reverse_ = direction == "reverse";
    clip_ = op.attr<float>("clip", kInfinity);
    directions_ = direction == "bidirectional" ? 2 : 1;
    steps_ = x[batch_first_ ? 1 : 0], batch_ = x[batch_first_ ? 0 : 1], features_ = x[2], hidden_ = r[2];
    width_ = gate_count_ * hidden_;
    require(hidden_ > 0, "hidden_size must be positive");
    check_size(op, kW, width_ * features_);
    check_size(op, kR, width_ * hidden_);
    check_size(op, kB, 2 * width_);
    for (int state = 0; state < state_count_; ++state) check_size(op, kInitialStates + state, batch_ * hidden_);
    require(!op.has_input(kLengths) || op.input(kLengths).size() == batch_, "each sequence needs one length");
    activations_ = read_activations(op, default_activations_, directions_);
    gates_ = RealScratch(directions_, steps_ * batch_ * width_);
    bias_ = RealScratch(directions_, width_);
    states_ = RealScratch(state_count_ * directions_ * batch_, hidden_);
    state_rows_ = spaced(batch_, states_.step());
    gate_rows_ = spaced(batch_, (batch_first_ ? steps_ : 1) * width_);
    units_ = spaced(hidden_, 1);
    input_product_ = std::make_unique<Product>(op, input_product_layout());
    if (op.input(kW).is_constant()) input_product_->keep_right(op, input(op, kW));
    r_packer_ = Packer(units_, spaced(width_, hidden_));
    r_ = RealScratch(directions_, packed_size(hidden_, width_));
    if (op.input(kR).is_constant()) pack_r(op);
  }

  void run(const mkb::Op& op) override {
    if (!op.input(kR).is_constant()) pack_r(op);
    for (int64_t b = 0; b < batch_; ++b) {
      require(0 <= length(op, b) && length(op, b) <= steps_, "a sequence length is outside the input");
    }
    if (const Real* biases = input(op, kB)) {
      for (int64_t d = 0; d < directions_; ++d, biases += 2 * width_) {
        for (int64_t i = 0; i < width_; ++i) bias_[d][i] = biases[i] + biases[width_ + i];
      }
    }
    input_product_->run(op, {input(op, kX), input(op, kW), gates_[0], bias_[0]});
    // Directions and sequences never meet, so threads that take whole ones need not wait for each other at every step.
    const int64_t cost = steps_ * hidden_ * width_ / kMulAddsPerCost;
    parallel_ranges(op, directions_ * batch_, cost, [&](int64_t begin, int64_t end, int) {
      for (int64_t d = begin / batch_; d * batch_ < end; ++d) {
        recur(op, d, std::max<int64_t>(begin - d * batch_, 0), std::min(end - d * batch_, batch_));
      }
    });
  }

 protected:
  enum Input { kX, kW, kR, kB, kLengths, kInitialStates };
  enum Output { kY, kFinalStates };

  Recurrence(int gates, int states, std::vector<std::string> activations)
      : gate_count_(gates), state_count_(states), default_activations_(std::move(activations)) {}

  // Makes a sequence's next states from the sums of its gates, which it may overwrite.
  virtual void update(const mkb::Op& op, int64_t direction, int64_t sequence, Real* gates) const = 0;

  // State 0 is the hidden one. Each has room for whole vectors.
  Real* state(int index, int64_t direction, int64_t sequence) const {
    return states_[(index * directions_ + direction) * batch_ + sequence];
  }

  const GateActivation& activation(int64_t direction, int index) const {
    return activations_[direction * default_activations_.size() + index];
  }

  void check_size(const mkb::Op& op, int index, int64_t size_for_one_direction) const {
    require(!op.has_input(index) || op.input(index).size() == directions_ * size_for_one_direction,
            "an input's size disagrees with X and R");
  }

  int64_t hidden_ = 0;
  float clip_ = kInfinity;

 private:
  static constexpr int64_t kBlockWidth = 8 * kPanelWidth;

  KERNELS_SETUP ProductLayout input_product_layout() const {
    const int64_t rows = steps_ * batch_;
    const Offsets features = spaced(features_, 1), columns = spaced(width_, 1);
    return {{spaced(directions_, 0), spaced(rows, features_), features},
            {spaced(directions_, width_ * features_), features, spaced(width_, features_)},
            {spaced(directions_, gates_.step()), spaced(rows, width_), columns},
            {spaced(directions_, bias_.step()), spaced(rows, 0), columns}};
  }

  void pack_r(const mkb::Op& op) const {
    for (int64_t d = 0; d < directions_; ++d) {
      for (int64_t k = 0; k < hidden_; k += kLongestSum) {
        const Block block{k, std::min(kLongestSum, hidden_ - k), 0, width_};
        r_packer_.pack(input(op, kR) + d * width_ * hidden_, block, r_[d] + packed_size(k, width_));
      }
    }
  }

  int64_t length(const mkb::Op& op, int64_t b) const {
    return op.has_input(kLengths) ? input<int32_t>(op, kLengths)[b] : steps_;
  }

  int64_t state_offset(int64_t d, int64_t b) const {
    return (batch_first_ ? b * directions_ + d : d * batch_ + b) * hidden_;
  }

  // Copies one state, or zeros where there is none.
  void copy_state(const Real* from, Real* to) const {
    from ? std::copy_n(from, hidden_, to) : std::fill_n(to, hidden_, Real{});
  }

  // Runs the sequences [first, last) in one direction.
  void recur(const mkb::Op& op, int64_t d, int64_t first, int64_t last) const {
    for (int s = 0; s < state_count_; ++s) {
      const Real* initial = input(op, kInitialStates + s);
      for (int64_t b = first; b < last; ++b)
        copy_state(initial ? initial + state_offset(d, b) : nullptr, state(s, d, b));
    }
    Multiplication m;
    m.rows = last - first;
    m.a = {state(0, d, 0), &state_rows_[first]};
    for (int64_t step = 0; step < steps_; ++step) {
      const int64_t t = reverse_ || d == 1 ? steps_ - 1 - step : step;
      Real* gates = gates_[d] + t * (batch_first_ ? 1 : batch_) * width_;
      // Blocks are taken in alternating order, so that weights too large for the cache begin with those still in it.
      for (int64_t i = 0, blocks = divide_up(width_, kBlockWidth); i < blocks; ++i) {
        const int64_t column = (step % 2 ? blocks - 1 - i : i) * kBlockWidth;
        m.c = {gates + column, &gate_rows_[first]};
        m.addend = {m.c.data, m.c.offsets};
        for (int64_t k = 0; k < hidden_; k += kLongestSum) {
          m.steps = &units_[k];
          m.run = std::min(kLongestSum, hidden_ - k);
          m.b = {r_[d] + packed_size(k, width_) + column * m.run, m.run, std::min(kBlockWidth, width_ - column)};
          multiply(m);
        }
      }
      for (int64_t b = first; b < last; ++b) {
        const bool active = t < length(op, b);
        if (active) update(op, d, b, gates + gate_rows_[b]);
        if (!op.has_output(kY)) continue;
        const int64_t row = batch_first_ ? (b * steps_ + t) * directions_ + d : (t * directions_ + d) * batch_ + b;
        copy_state(active ? state(0, d, b) : nullptr, output(op, kY) + row * hidden_);
      }
    }
    for (int s = 0; s < state_count_; ++s) {
      for (int64_t b = first; b < last && op.has_output(kFinalStates + s); ++b) {
        copy_state(length(op, b) > 0 ? state(s, d, b) : nullptr, output(op, kFinalStates + s) + state_offset(d, b));
      }
    }
  }

  const int gate_count_, state_count_;
  const std::vector<std::string> default_activations_;  // Of one direction.
  bool batch_first_ = false, reverse_ = false;
  int64_t directions_ = 0, steps_ = 0, batch_ = 0, features_ = 0, width_ = 0;
  std::vector<GateActivation> activations_;
  std::unique_ptr<Product> input_product_;
  Packer r_packer_;
  Offsets state_rows_, gate_rows_, units_;
  RealScratch r_, gates_, bias_, states_;
};

}  // namespace kernels
