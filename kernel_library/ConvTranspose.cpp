#include <atomic>

#include "shared/convolution.hpp"
#include "shared/tensors.hpp"

namespace kernels {

// The outputs whose coordinates have the same remainders modulo the strides form a phase, and a phase is an ordinary
// convolution of the input with some of the taps. So one convolution makes every phase of every output channel, by
// whichever method suits it, and the phases are then woven together.
//
// With padding, some phases begin a position later than others, so that convolution has a position to spare on each
// axis. On a small image, it can be cheaper to make the phases apart, each with its own padding.
class ConvTranspose : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const Shape &x = op.input(0).shape(), &w = op.input(1).shape(), &y = op.output(0).shape();
    window_ = read_window(op, spatial(y), spatial(x), spatial(w));
    const int64_t groups = op.attr<int64_t>("group", 1);
    require(groups > 0 && x[1] == w[0] && w[0] % groups == 0, "the channels do not agree with `group`");
    require(!op.has_input(2) || op.input(2).size() == y[1], "B needs one value for each output channel");
    outputs_ = w[1];
    phases_ = volume(window_, &WindowAxis::stride);
    shape_ = {window_, x[0], groups, w[0] / groups, outputs_ * phases_};
    for (WindowAxis& axis : shape_.window) axis = phase_axis(axis);
    // Where phases have unequal numbers of taps, zeros fill the gaps. The tolerance in halves is that of the shorter
    // sums.
    has_gaps_ = phases_ * shape_.taps() > volume(window_, &WindowAxis::taps);
    shape_.careful = kHalfPrecision && has_gaps_;
    const bool constant = op.input(1).is_constant();
    leads_.resize(window_.size());
    for (size_t i = 0; i < window_.size(); ++i) {
      leads_[i] = window_[i].pad - (shape_.window[i].taps - 1 - shape_.window[i].pad) * window_[i].stride;
    }
    const ConvolutionShape joint = shape_;
    apart_ = kNeon && constant && cheaper_apart();
    if (apart_) shape_ = phase_shape(joint, 0);
    const int64_t parts = apart_ ? phases_ : 1;
    weights_ = RealScratch(parts, groups * shape_.outputs * shape_.depth());
    bias_ = RealScratch(1, groups * shape_.outputs);
    planes_ = RealScratch(parts, shape_.items() * shape_.outputs * shape_.positions());
    phase_step_ = apart_ ? planes_.step() : shape_.positions();
    place_rows_and_taps();
    if (constant) deal_weights(input(op, 1));
    convolutions_.clear();
    for (int64_t part = 0; part < parts; ++part) {
      convolutions_.emplace_back(op, apart_ ? phase_shape(joint, part) : shape_, constant ? weights_[part] : nullptr);
    }
  }

  void run(const mkb::Op& op) override {
    if (!op.input(1).is_constant()) deal_weights(input(op, 1));
    const Real* bias = input(op, 2);
    const int64_t together = shape_.outputs / outputs_;  // Phases of one convolution.
    for (int64_t c = 0; bias && c < shape_.groups * outputs_; ++c)
      std::fill_n(bias_[0] + c * together, together, bias[c]);
    for (size_t part = 0; part < convolutions_.size(); ++part) {
      convolutions_[part].run(op, {input(op, 0), weights_[part], bias ? bias_[0] : nullptr, planes_[part]});
    }
    const int64_t image = volume(window_, &WindowAxis::image), size = together * shape_.positions();
    std::atomic<bool> spoiled = false;  // By a gap's zero times an infinity.
    parallel_items(op, shape_.items() * outputs_, image, [&](int64_t channel, int) {
      for (size_t part = 0; has_gaps_ && part < convolutions_.size(); ++part) {
        if (!all_finite(planes_[part] + channel * size, size)) spoiled = true;
      }
      weave(planes_[0] + channel * size, output(op, 0) + channel * image);
    });
    if (spoiled) run_by_definition(op);
  }

 private:
  // Output o is position (o + pad) / stride of phase (o + pad) % stride. Positions before the first wanted are skipped.
  KERNELS_SETUP static WindowAxis phase_axis(const WindowAxis& axis) {
    const int64_t taps = (axis.taps - 1) * axis.dilation / axis.stride + 1;
    const int64_t skipped = std::min(axis.pad / axis.stride, taps - 1);
    return {axis.positions, (axis.image - 1 + axis.pad) / axis.stride + 1 - skipped, taps, 1, 1, taps - 1 - skipped, 0};
  }

  // For phases made apart, where output o is position o / stride of phase o % stride.
  KERNELS_SETUP ConvolutionShape phase_shape(ConvolutionShape joint, int64_t phase) const {
    joint.outputs = outputs_;
    for (size_t i = window_.size(); i-- > 0; phase /= window_[i].stride) {
      joint.window[i].positions = divide_up(window_[i].image, window_[i].stride);
      joint.window[i].pad -= (phase % window_[i].stride + leads_[i]) / window_[i].stride;
    }
    return joint;
  }

  KERNELS_SETUP bool cheaper_apart() const {
    const ConvolutionShape last = phase_shape(shape_, phases_ - 1);
    bool possible = outputs_ >= kPanelWidth;
    for (size_t i = 0; i < window_.size(); ++i)
      possible = possible && leads_[i] < window_[i].stride && last.window[i].pad >= 0;
    return possible && phases_ * Convolution::cost(last) < 0.95 * Convolution::cost(shape_);
  }

  KERNELS_SETUP void place_rows_and_taps() {
    const auto add_axis = [](Offsets& offsets, int64_t count, auto offset) {
      const int64_t inner = offsets.size();
      offsets = spaced(count, 0, offsets);
      for (int64_t i = 0; i < count * inner; ++i) offsets[i] += offset(i / inner);
    };
    rows_ = tap_places_ = {0};
    const int64_t weights_step = apart_ ? weights_.step() : shape_.depth();  // From phase to phase.
    int64_t phase_pitch = 1, position_pitch = 1, tap_pitch = 1;
    for (size_t i = window_.size(); i-- > 0;) {
      const WindowAxis &axis = window_[i], &phase = shape_.window[i];
      const int64_t lead = apart_ ? 0 : leads_[i], turn = apart_ ? axis.stride - leads_[i] : 0;
      if (i + 1 == window_.size()) {
        lead_ = lead;
      } else {
        add_axis(rows_, axis.image, [&](int64_t o) {
          return (o + lead) % axis.stride * phase_pitch * phase_step_ + (o + lead) / axis.stride * position_pitch;
        });
      }
      add_axis(tap_places_, axis.taps, [&](int64_t tap) {
        const int64_t t = tap * axis.dilation;
        return (t + turn) % axis.stride * phase_pitch * weights_step + (phase.taps - 1 - t / axis.stride) * tap_pitch;
      });
      phase_pitch *= axis.stride, position_pitch *= phase.positions, tap_pitch *= phase.taps;
    }
  }

  KERNELS_SETUP void deal_weights(const Real* w) const {
    const int64_t inputs = shape_.inputs, taps = shape_.taps(), together = shape_.outputs / outputs_;
    for (int64_t c = 0; c < shape_.groups * inputs; ++c) {
      for (int64_t o = c / inputs * outputs_, end = o + outputs_; o < end; ++o) {
        for (const int32_t place : tap_places_) weights_[0][(o * together * inputs + c % inputs) * taps + place] = *w++;
      }
    }
  }

  static bool all_finite(const Real* x, int64_t count) {
    Reals poison[4] = {};
    int64_t i = 0;
    for (; i + 4 * kRealLanes <= count; i += 4 * kRealLanes) {
      KERNELS_UNROLL for (int v = 0; v < 4; ++v) poison[v] = mul_add(load(x + i + v * kRealLanes), Reals{}, poison[v]);
    }
    for (; i < count; i += kRealLanes) poison[0] = mul_add(load(x + i, int(count - i)), Reals{}, poison[0]);
    return !has_nan(poison[0] + poison[1] + poison[2] + poison[3]);
  }

  void weave(const Real* planes, Real* y) const {
    const int64_t plane = phase_step_, width = window_.back().image, stride = window_.back().stride;
    const auto source = [=](int64_t x) { return (x + lead_) % stride * plane + (x + lead_) / stride; };
    if (stride == 2 && width >= 2 * kRealLanes) {
      const int64_t even = source(0), odd = source(1), pairs = width / 2;
      for (const int32_t row : rows_) {
        for (int64_t next = 0; next < pairs; next += kRealLanes) {
          const int64_t i = std::min(next, pairs - kRealLanes);
          store_interleaved(y + 2 * i, load(planes + row + even + i), load(planes + row + odd + i));
        }
        if (width % 2) y[width - 1] = planes[row + even + pairs];
        y += width;
      }
      return;
    }
    // Between the ends of a row are whole turns through the phases, which are a transposition.
    const int64_t head = std::min((stride - lead_ % stride) % stride, width), turns = (width - head) / stride;
    for (const int32_t row : rows_) {
      for (int64_t x = 0; x < head; ++x) y[x] = planes[row + source(x)];
      transpose(planes + row + source(head), plane, stride, turns, y + head, stride);
      for (int64_t x = head + turns * stride; x < width; ++x) y[x] = planes[row + source(x)];
      y += width;
    }
  }

  KERNELS_SETUP void run_by_definition(const mkb::Op& op) const {
    const int64_t image = volume(window_, &WindowAxis::image), positions = shape_.image(), taps = tap_places_.size();
    const int64_t inputs = shape_.inputs, channels = shape_.groups * outputs_;
    const Scratch sums(1, shape_.batch * channels * image);
    float* y = sums[0];
    for (int64_t c = 0; op.has_input(2) && c < shape_.batch * channels; ++c) {
      std::fill_n(y + c * image, image, input(op, 2)[c % channels]);
    }
    for (int64_t position = 0; position < positions; ++position) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t at = locate(window_, window_.size(), position, tap);
        for (int64_t c = 0; at != kPadding && c < shape_.items() * inputs; ++c) {
          const float x = input(op, 0)[c * positions + position];
          const Real* w = input(op, 1) + c % (shape_.groups * inputs) * outputs_ * taps + tap;
          for (int64_t o = 0; o < outputs_; ++o) y[(c / inputs * outputs_ + o) * image + at] += x * w[o * taps];
        }
      }
    }
    std::copy_n(y, shape_.batch * channels * image, output(op, 0));
  }

  Window window_;           // Of the convolution that this one is the transpose of.
  ConvolutionShape shape_;  // Of the one that makes the phases, or the first phase.
  int64_t outputs_ = 0, phases_ = 1;
  bool apart_ = false, has_gaps_ = false;
  int64_t phase_step_ = 0;  // In planes_.
  Shape leads_;             // For each axis, how many phases begin a position late.
  int64_t lead_ = 0;        // Elements of a woven row that come before the output's first.
  Offsets rows_;            // Where each row of an output channel starts in its planes.
  Offsets tap_places_;      // Where each tap goes in an output channel's weights.
  RealScratch weights_, bias_, planes_;
  std::vector<Convolution> convolutions_;
};

}  // namespace kernels

MKB_KERNEL(kernels::ConvTranspose)
