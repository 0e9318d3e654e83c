// Converts between floats and the halves that an fp16 kernel takes. Only Arm has such kernels.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#ifdef __aarch64__
#include <arm_neon.h>
#endif

namespace mkb::regions {

#ifdef __aarch64__
// A finite value stays finite, as in a task at fp16.
inline void narrow(const float* floats, void* halves, int64_t count) {
  const auto eight = [](const float* from, __fp16* to) {
    const auto four = [](float32x4_t values) {
      const float32x4_t largest = vdupq_n_f32(65504), limited = vmaxq_f32(vminq_f32(values, largest), -largest);
      return vcvt_f16_f32(vbslq_f32(vcageq_f32(values, vdupq_n_f32(INFINITY)), values, limited));
    };
    vst1q_f16(to, vcombine_f16(four(vld1q_f32(from)), four(vld1q_f32(from + 4))));
  };
  __fp16* const to = static_cast<__fp16*>(halves);
  int64_t done = 0;
  for (; done + 8 <= count; done += 8) eight(floats + done, to + done);
  float last[8] = {};
  __fp16 narrowed[8];
  std::copy(floats + done, floats + count, last);
  eight(last, narrowed);
  std::copy_n(narrowed, count - done, to + done);
}

inline void widen(const void* halves, float* floats, int64_t count) {
  const __fp16* const from = static_cast<const __fp16*>(halves);
  int64_t done = 0;
  for (; done + 4 <= count; done += 4) vst1q_f32(floats + done, vcvt_f32_f16(vld1_f16(from + done)));
  std::copy(from + done, from + count, floats + done);
}
#else
inline void narrow(const float*, void*, int64_t) { throw std::logic_error("this CPU has no halves"); }
inline void widen(const void*, float*, int64_t) { throw std::logic_error("this CPU has no halves"); }
#endif

}  // namespace mkb::regions
