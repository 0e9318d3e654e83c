// Passes over a run of pixels: those that bring a convolution's input into scratch memory, and that finish its output.
#pragma once

#include "epilogue.hpp"
#include "image.hpp"

namespace kernels::layers {

struct PixelRun {
  const Real* from;
  int64_t from_stride;
  Real* to;  // May be `from`.
  int64_t to_stride;
  int64_t pixels, channels;
};

// to = epilogue(from + bias). The bias may be null.
__attribute__((noinline)) inline void finish_pixels(PixelRun run, const Real* bias, Epilogue e) {
  const bool dense = run.from_stride == run.channels && run.to_stride == run.channels;
  if (!bias && !e.combine && dense) return e.activation.on_row(run.from, run.to, run.pixels * run.channels);
  const int64_t whole = run.channels / kRealLanes * kRealLanes;
  const auto finish = [&](auto function, int64_t pixel, int64_t c, auto lanes) KERNELS_INLINE {
    Reals value = load(run.from + pixel * run.from_stride + c, lanes);
    if (bias) value += load(bias + c, lanes);
    const Reals operand = e.combine ? load(e.operand + pixel * e.operand_stride + c, lanes) : Reals{};
    value = function(e.combine == Epilogue::AddBefore ? value + operand : value);
    if (e.combine > Epilogue::AddBefore) value = e.combine == Epilogue::AddAfter ? value + operand : value * operand;
    store(run.to + pixel * run.to_stride + c, value, lanes);
  };
  e.activation.visit([&](auto function) KERNELS_INLINE {
    for (int64_t pixel = 0; pixel < run.pixels; ++pixel) {
      for (int64_t c = 0; c < whole; c += kRealLanes) finish(function, pixel, c, AllLanes{});
    }
  });
  for (int64_t pixel = 0; pixel < run.pixels && whole < run.channels; ++pixel) {
    finish([&](Reals x) { return e.activation(x); }, pixel, whole, static_cast<int>(run.channels - whole));
  }
}

// to = activation(from) * gate, where the gate is one pixel, or null.
__attribute__((noinline)) inline void stage_pixels(PixelRun run, const Activation& activation, const Real* gate) {
  if (activation.kind || gate) {
    return finish_pixels(run, nullptr, {activation, gate ? Epilogue::Multiply : Epilogue::None, gate, 0});
  }
  if (run.from_stride == run.channels && run.to_stride == run.channels) run.channels *= run.pixels, run.pixels = 1;
  for (; run.pixels > 0; --run.pixels, run.from += run.from_stride, run.to += run.to_stride) {
    copy_channels(run.from, run.channels, run.to);
  }
}

inline void clear_pixels(Real* to, int64_t reals) {
  if (reals > 0) std::memset(static_cast<void*>(to), 0, reals * sizeof(Real));
}

// Of the places first + i * step, for i in [0, count), those in [begin, end) lie inside an axis of the given extent.
struct PlacesInside {
  int64_t begin, end;

  PlacesInside(int64_t first, int64_t step, int64_t count, int64_t extent) {
    const auto steps_to = [&](int64_t place) {
      return place <= first ? 0 : std::min(count, step == 1 ? place - first : divide_up(place - first, step));
    };
    begin = steps_to(0), end = steps_to(extent);
  }

  int64_t count() const { return end - begin; }
};

}  // namespace kernels::layers
