// At low precision, MNN still runs some operators in fp32, and converts between them and their neighbours. Where such
// an operator is at a task's edge, this does that conversion, and it is on the clock as it would be in a network.
#pragma once

#include <deque>

#include "protocol/arena.hpp"
#ifdef __aarch64__
#include <arm_neon.h>
#endif

namespace mkb {

class WidenedEdges {
 public:
  // Returns the floats for MNN to use in place of a slot's halves.
  char* add(const Slot& slot) {
    const int64_t size = *slot.pack ? slot.spec->packing.size(*slot.pack) : slot.spec->size();
    std::deque<Edge>& edges = slot.spec->role == Role::Output ? outputs_ : inputs_;
    edges.push_back({slot.data, size, std::vector<Line>(size / kLineFloats + 2)});
    return reinterpret_cast<char*>(edges.back().floats());
  }

  void widen_inputs() {
    for (Edge& edge : inputs_) edge.widen();
  }

  void narrow_outputs() {
    for (Edge& edge : outputs_) edge.narrow();
  }

 private:
  static constexpr int kLineFloats = 16;

  struct alignas(64) Line {
    float values[kLineFloats];
  };

  struct Edge {
    char* slot;
    int64_t size;
    std::vector<Line> lines;

    float* floats() { return lines.data()->values; }

#ifdef __aarch64__
    void widen() {
      const __fp16* __restrict from = reinterpret_cast<__fp16*>(slot);
      float* __restrict to = floats();
      for (int64_t i = 0, count = size; i < count; i += kLineFloats) {  // Into the margin, and the spare line.
        const float16x8_t a = vld1q_f16(from + i), b = vld1q_f16(from + i + 8);
        vst1q_f32(to + i, vcvt_f32_f16(vget_low_f16(a)));
        vst1q_f32(to + i + 4, vcvt_high_f32_f16(a));
        vst1q_f32(to + i + 8, vcvt_f32_f16(vget_low_f16(b)));
        vst1q_f32(to + i + 12, vcvt_high_f32_f16(b));
      }
    }

    void narrow() {
      const float* __restrict from = floats();
      __fp16* __restrict to = reinterpret_cast<__fp16*>(slot);
      const int64_t count = size;
      int64_t i = 0;
      for (; i + kLineFloats <= count; i += kLineFloats) {
        vst1q_f16(to + i, vcvt_high_f16_f32(vcvt_f16_f32(vld1q_f32(from + i)), vld1q_f32(from + i + 4)));
        vst1q_f16(to + i + 8, vcvt_high_f16_f32(vcvt_f16_f32(vld1q_f32(from + i + 8)), vld1q_f32(from + i + 12)));
      }
      for (; i < count; ++i) to[i] = from[i];
    }
#else
    void widen() { throw std::runtime_error("only Arm has fp16"); }
    void narrow() { widen(); }
#endif
  };

  std::deque<Edge> inputs_, outputs_;
};

}  // namespace mkb
