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

// to = activation(from), or a copy.
__attribute__((noinline)) inline void activate_pixels(PixelRun run, const Activation& activation) {
  if (run.from_stride == run.channels && run.to_stride == run.channels) run.channels *= run.pixels, run.pixels = 1;
  const auto for_each_pixel = [&](auto fn) KERNELS_INLINE {
    const Real* from = run.from;
    Real* to = run.to;
    for (int64_t left = run.pixels; left > 0; --left, from += run.from_stride, to += run.to_stride) fn(from, to);
  };
  if (!activation.kind) {
    return for_each_pixel([&](const Real* from, Real* to) KERNELS_INLINE { copy_channels(from, run.channels, to); });
  }
  const int64_t whole = run.channels / kRealLanes * kRealLanes, tail = run.channels - whole;
  activation.visit([&](auto function) KERNELS_INLINE {
    for_each_pixel([&](const Real* from, Real* to) KERNELS_INLINE {
      for (int64_t c = 0; c < whole; c += kRealLanes) store(to + c, function(load(from + c)));
    });
  });
  if (tail > 0) for_each_pixel([&](const Real* from, Real* to) { activation.on_row(from + whole, to + whole, tail); });
}

// to = from + operand, or their product.
template <bool Multiplies>
__attribute__((noinline)) void combine_pixels(PixelRun run, const Real* operand, int64_t operand_stride) {
  const int64_t whole = run.channels / kRealLanes * kRealLanes;
  const auto combine = [&](int64_t c, auto lanes) KERNELS_INLINE {
    const Reals a = load(run.from + c, lanes), b = load(operand + c, lanes);
    store(run.to + c, Multiplies ? a * b : a + b, lanes);
  };
  for (; run.pixels > 0;
       --run.pixels, run.from += run.from_stride, run.to += run.to_stride, operand += operand_stride) {
    for (int64_t c = 0; c < whole; c += kRealLanes) combine(c, AllLanes{});
    if (KERNELS_RARELY(whole < run.channels)) combine(whole, static_cast<int>(run.channels - whole));
  }
}

// to = epilogue(from)
__attribute__((noinline)) inline void finish_pixels(PixelRun run, const Epilogue& e) {
  const auto continue_in_place = [&] { run.from = run.to, run.from_stride = run.to_stride; };
  if (e.combine == Epilogue::AddBefore) combine_pixels<false>(run, e.operand, e.operand_stride), continue_in_place();
  if (e.activation.kind || !e.combine) activate_pixels(run, e.activation), continue_in_place();
  if (e.combine == Epilogue::AddAfter) combine_pixels<false>(run, e.operand, e.operand_stride);
  if (e.combine == Epilogue::Multiply) combine_pixels<true>(run, e.operand, e.operand_stride);
}

// to = activation(from) * gate, where the gate is one pixel, or null.
inline void stage_pixels(const PixelRun& run, const Activation& activation, const Real* gate = nullptr) {
  gate ? finish_pixels(run, {activation, Epilogue::Multiply, gate, 0}) : activate_pixels(run, activation);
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
