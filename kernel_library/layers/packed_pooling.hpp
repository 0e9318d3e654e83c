// MaxPool and AveragePool on channels-last images, where a window's taps are whole vectors and nothing is shuffled.
#pragma once

#include <optional>

#include "../shared/pooling.hpp"
#include "pooling.hpp"

namespace kernels::layers {

// Asks for channels-last tensors where that pays, and otherwise runs the kernel Planar.
template <class Planar, bool Maximum>
class PackedPooling : public mkb::Kernel {
  using Layout = mkb::Tensor::Layout;

 public:
  Layout input_layout(const mkb::Op& op, int) override { return layout_for(op); }
  Layout output_layout(const mkb::Op& op, int) override { return layout_for(op); }

  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    packed_.reset();
    if (op.input(0).layout() == Layout::RowMajor) return planar_.prepare(op);
    using Kind = Pooling::Kind;
    const Kind mean = flag(op, "count_include_pad") ? Kind::AverageWithPadding : Kind::Average;
    packed_.emplace(Maximum ? Kind::Max : mean, read_pooling_window(op), image_of(op.input(0).shape()),
                    image_of(op.output(0).shape()), op.threads());
    scratch_ = RealScratch(1, packed_->scratch());
  }

  void run(const mkb::Op& op) override {
    packed_ ? packed_->run(op, input(op, 0), output(op, 0), scratch_[0]) : planar_.run(op);
  }

 private:
  // NEON's narrow vectors suit rows well, and Planar has paths of its own for them.
  static Layout layout_for(const mkb::Op& op) {
    const mkb::Tensor& x = op.input(0);
    const bool offered = x.may_pack() && op.output(0).may_pack() && !op.has_output(1);
    return !kNeon && offered && x.shape().size() == 4 && x.shape()[1] >= kLanes ? Layout::ChannelsLast
                                                                                : Layout::RowMajor;
  }

  Planar planar_;
  std::optional<Pooling> packed_;
  RealScratch scratch_;
};

}  // namespace kernels::layers
