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
    joint_weights_ = weights_of_gates(0, joint_gates_);
    other_weights_ = weights_of_gates(joint_gates_, gate_count_);
    if (op.input(kR).is_constant()) pack_r(op);
  }

  void run(const mkb::Op& op) override {
    if (!op.input(kR).is_constant()) pack_r(op);
    for (int64_t b = 0; b < batch_; ++b) {
      require(0 <= length(op, b) && length(op, b) <= steps_, "a sequence length is outside the input");
    }
    if (const Real* biases = input(op, kB)) {
      for (int64_t d = 0; d < directions_; ++d, biases += 2 * width_) {
        const int64_t joint = joint_weights_.columns;
        for (int64_t i = 0; i < joint; ++i) bias_[d][i] = biases[i] + biases[width_ + i];
        std::copy(biases + joint, biases + width_, bias_[d] + joint);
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

  // Some gates' part of R, packed for each direction.
  struct StateWeights {
    int64_t first = 0, columns = 0;
    Packer packer;
    RealScratch packed;
  };

  // One step of the sequences [first, last).
  struct Step {
    int64_t direction, first, last, count;
    Real* gates;
  };

  // The first `joint_gates` gates get the state's share and its bias added to their sums. By default, all do.
  Recurrence(int gates, int states, std::vector<std::string> activations, int joint_gates = 0)
      : gate_count_(gates),
        joint_gates_(joint_gates ? joint_gates : gates),
        state_count_(states),
        default_activations_(std::move(activations)) {}

  // Lets a cell work out the state's share of the remaining gates, for all the step's sequences at once.
  virtual void add_other_gates(const mkb::Op&, const Step&) const {}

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

  // Copies one state, or zeros where there is none.
  void copy_state(const Real* from, Real* to) const {
    from ? std::copy_n(from, hidden_, to) : std::fill_n(to, hidden_, Real{});
  }

  // Adds to each sequence's sums the product of the weights with its row of `states`, which lies as a state does.
  void add_product(const StateWeights& w, const Step& step, const Real* states, Real* sums, const Offsets& rows) const {
    Multiplication m;
    m.rows = step.last - step.first;
    m.a = {states, &state_rows_[step.first]};
    // Blocks are taken in alternating order, so that weights too large for the cache begin with those still in it.
    for (int64_t i = 0, blocks = divide_up(w.columns, kBlockWidth); i < blocks; ++i) {
      const int64_t column = (step.count % 2 ? blocks - 1 - i : i) * kBlockWidth;
      m.c = {sums + column, &rows[step.first]};
      m.addend = {m.c.data, m.c.offsets};
      for (int64_t k = 0; k < hidden_; k += kLongestSum) {
        m.steps = &units_[k];
        m.run = std::min(kLongestSum, hidden_ - k);
        const Real* block = w.packed[step.direction] + packed_size(k, w.columns) + column * m.run;
        m.b = {block, m.run, std::min(kBlockWidth, w.columns - column)};
        multiply(m);
      }
    }
  }

  int64_t directions_ = 0, batch_ = 0, hidden_ = 0;
  float clip_ = kInfinity;
  Offsets state_rows_, gate_rows_;
  StateWeights other_weights_;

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

  KERNELS_SETUP StateWeights weights_of_gates(int first, int end) const {
    const int64_t columns = (end - first) * hidden_;
    if (columns == 0) return {};
    return {first * hidden_, columns, Packer(units_, spaced(columns, hidden_)),
            RealScratch(directions_, packed_size(hidden_, columns))};
  }

  void pack_r(const mkb::Op& op) const {
    for (const StateWeights* w : {&joint_weights_, &other_weights_}) {
      for (int64_t d = 0; w->columns > 0 && d < directions_; ++d) {
        for (int64_t k = 0; k < hidden_; k += kLongestSum) {
          const Block block{k, std::min(kLongestSum, hidden_ - k), 0, w->columns};
          w->packer.pack(input(op, kR) + (d * width_ + w->first) * hidden_, block,
                         w->packed[d] + packed_size(k, w->columns));
        }
      }
    }
  }

  int64_t length(const mkb::Op& op, int64_t b) const {
    return op.has_input(kLengths) ? input<int32_t>(op, kLengths)[b] : steps_;
  }

  int64_t state_offset(int64_t d, int64_t b) const {
    return (batch_first_ ? b * directions_ + d : d * batch_ + b) * hidden_;
  }

  // Runs the sequences [first, last) in one direction.
  void recur(const mkb::Op& op, int64_t d, int64_t first, int64_t last) const {
    for (int s = 0; s < state_count_; ++s) {
      const Real* initial = input(op, kInitialStates + s);
      for (int64_t b = first; b < last; ++b)
        copy_state(initial ? initial + state_offset(d, b) : nullptr, state(s, d, b));
    }
    for (int64_t count = 0; count < steps_; ++count) {
      const int64_t t = reverse_ || d == 1 ? steps_ - 1 - count : count;
      Real* gates = gates_[d] + t * (batch_first_ ? 1 : batch_) * width_;
      const Step step{d, first, last, count, gates};
      add_product(joint_weights_, step, state(0, d, 0), gates, gate_rows_);
      add_other_gates(op, step);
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

  const int gate_count_, joint_gates_, state_count_;
  const std::vector<std::string> default_activations_;  // Of one direction.
  bool batch_first_ = false, reverse_ = false;
  int64_t steps_ = 0, features_ = 0, width_ = 0;
  std::vector<GateActivation> activations_;
  std::unique_ptr<Product> input_product_;
  StateWeights joint_weights_;
  Offsets units_;
  RealScratch gates_, bias_, states_;
};

}  // namespace kernels
