// Relu, with intrinsics for the body and inline assembly for the tail.
#include <mkb/kernel.hpp>

struct Relu : mkb::Kernel {
  void run(const mkb::Op& op) override {
    const float* x = op.input(0).data<float>();
    float* y = op.output(0).data<float>();
    const int64_t n = op.input(0).size();
    int64_t i = 0;
#if defined(__x86_64__)
    for (; i + 4 <= n; i += 4) _mm_stream_ps(y + i, _mm_max_ps(_mm_load_ps(x + i), _mm_setzero_ps()));
    _mm_sfence();
    for (; i < n; ++i) asm("maxss %2, %0" : "=&x"(y[i]) : "0"(x[i]), "x"(0.0f));
#else
    for (; i + 4 <= n; i += 4) vst1q_f32(y + i, vmaxq_f32(vld1q_f32(x + i), vdupq_n_f32(0)));
    for (; i < n; ++i) asm("fmax %s0, %s1, %s2" : "=w"(y[i]) : "w"(x[i]), "w"(0.0f));
#endif
  }
};
MKB_KERNEL(Relu)
