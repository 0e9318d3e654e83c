// A layout for one channel of an image in which a sliding window needs no bounds checks and no strided loads.
//
// The padding is written out, and each row is split by its columns' remainders modulo the stride. Position x of row r
// then finds tap t at rows()[r] + taps()[t] + x, whatever the rank, strides, dilations and pads.
#pragma once

#include "copy.hpp"
#include "offsets.hpp"
#include "registers.hpp"
#include "window.hpp"

namespace kernels {

class Staging {
 public:
  KERNELS_SETUP explicit Staging(const Window& window) : stride_(window.back().stride) {
    int64_t pitch = lay_out_row(window.back()), image_pitch = window.back().image;
    for (size_t i = window.size() - 1; i-- > 0;) {
      const WindowAxis& axis = window[i];
      rows_ = spaced(axis.positions, axis.stride * pitch, rows_);
      taps_ = spaced(axis.taps, axis.dilation * pitch, taps_);
      // A single tap reads nothing between its strides.
      const int64_t skip = axis.taps == 1 && axis.pad == 0 ? axis.stride : 1;
      const int64_t count = divide_up(std::clamp<int64_t>(axis.reach() - axis.pad, 0, axis.image), skip);
      image_rows_ = spaced(count, skip * image_pitch, image_rows_);
      staged_rows_ = spaced(count, skip * pitch, staged_rows_);
      for (int32_t& row : staged_rows_) row += axis.pad * pitch;
      pitch *= axis.reach();
      image_pitch *= axis.image;
    }
    size_ = pitch + kRealLanes;
  }

  int64_t size() const { return size_; }  // In elements.
  const Offsets& rows() const { return rows_; }
  const Offsets& taps() const { return taps_; }

  // Leaves the padding alone, so it needs filling only once.
  __attribute__((noinline)) void stage(const Real* image, Real* staged) const {
    const int32_t *from = image_rows_.data(), *to = staged_rows_.data();
    if (kNeon && stride_ == 1 && phases_.size() == 1 && phases_[0].count >= 2 * kRealLanes)
      return copy_pairs(image, staged);
    if (kNeon && stride_ == 2 && phases_.size() == 2 && phases_[1].count >= kRealLanes)
      return deal_pairs(image, staged);
    const auto copy = [&, rows = image_rows_.size()](auto stride) KERNELS_INLINE {
      for (const Phase phase : phases_) {
        for (size_t row = 0; row < rows; ++row) {
          copy_row(image + from[row] + phase.image, stride, phase.count, staged + to[row] + phase.staged);
        }
      }
    };
    // A constant stride takes copy_row's choice of method out of the loops.
    stride_ == 1 ? copy(1) : stride_ == 2 ? copy(2) : copy(stride_);
  }

 private:
  // The elements of an image's row that have one remainder.
  struct Phase {
    int64_t image, staged, count;
  };

  // NEON loads and stores two vectors at once. In both of these, a row's last pair overlaps the one before it.
  void copy_pairs(const Real* image, Real* staged) const {
    const Phase phase = phases_[0];
    for_each_pair(image, staged + phase.staged, phase.count, 2 * kRealLanes, [](Reals low, Reals high, Real* to) {
      store(to, low);
      store(to + kRealLanes, high);
    });
  }

  void deal_pairs(const Real* image, Real* staged) const {
    const Phase even = phases_[0], odd = phases_[1];
    const int64_t apart = odd.staged - even.staged;
    for_each_pair(image, staged + even.staged, 2 * odd.count, kRealLanes, [=](Reals low, Reals high, Real* to) {
      store(to, spaced_lanes<0, 2>(low, high));
      store(to + apart, spaced_lanes<1, 2>(low, high));
    });
    for (size_t row = 0; even.count > odd.count && row < image_rows_.size(); ++row) {
      staged[staged_rows_[row] + even.staged + odd.count] = image[image_rows_[row] + 2 * odd.count];
    }
  }

  // Calls put(low, high, to) over the first `count` elements of each row. `to` moves by `step` for each pair.
  template <class Put>
  KERNELS_INLINE void for_each_pair(const Real* image, Real* staged, int64_t count, int64_t step, Put put) const {
    constexpr int kPair = 2 * kRealLanes;
    const int64_t last = count - kPair, last_to = last * step / kPair;
    const int32_t* staged_row = staged_rows_.data();
    for (const int32_t image_row : image_rows_) {
      const Real *from = image + image_row, *end = from + last;
      Real *to = staged + *staged_row++, *end_to = to + last_to;
      for (; from < end; from += kPair, to += step) {
        keep_in_register(from), keep_in_register(to);
        put(load(from), load(from + kRealLanes), to);
      }
      put(load(end), load(end + kRealLanes), end_to);
    }
  }

  // Returns the length of a staged row. Remainders that no tap has are left out.
  KERNELS_SETUP int64_t lay_out_row(const WindowAxis& axis) {
    const int64_t length = divide_up(axis.reach(), stride_);
    Offsets starts(stride_, -1);
    int64_t pitch = 0;
    taps_.resize(axis.taps);
    for (int64_t tap = 0; tap < axis.taps; ++tap) {
      int32_t& start = starts[tap * axis.dilation % stride_];
      if (start < 0) {
        // The image's own elements start on a vector's boundary, since a store across one takes twice as long.
        const int64_t padding = divide_up(axis.pad - tap * axis.dilation % stride_, stride_);
        start = round_up(pitch + padding, kRealLanes) - padding;
        pitch = start + length;
      }
      taps_[tap] = start + tap * axis.dilation / stride_;
    }
    const int64_t end = std::min(axis.image, length * stride_ - axis.pad);
    for (int64_t column = 0; column < std::min(stride_, end); ++column) {
      const int64_t padded = column + axis.pad, start = starts[padded % stride_];
      if (start >= 0) phases_.push_back({column, start + padded / stride_, divide_up(end - column, stride_)});
    }
    return round_up(pitch - taps_[0], kRealLanes);
  }

  int64_t stride_, size_;
  Offsets rows_{0}, taps_;
  Offsets image_rows_{0}, staged_rows_{0};  // Of each row that is copied.
  std::vector<Phase> phases_;
};

}  // namespace kernels
