#include <mkb/kernel.hpp>

// Shrink: y = x + bias below -lambd, x - bias above lambd, and 0 in between.
class Shrink : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    bias_ = op.attr<float>("bias", 0.0f);
    lambd_ = op.attr<float>("lambd", 0.5f);
  }

  void run(const mkb::Op& op) override {
    const mkb::Half* x = op.input(0).data<mkb::Half>();
    mkb::Half* y = op.output(0).data<mkb::Half>();
    const int64_t size = op.input(0).size();
    const float16x8_t bias = vdupq_n_f16(bias_), lambd = vdupq_n_f16(lambd_), zero = vdupq_n_f16(0);
    op.parallel_for((size + kBlock - 1) / kBlock, [=](int64_t block) {
      const int64_t end = std::min(size, (block + 1) * kBlock);
      int64_t i = block * kBlock;
      for (; i + 8 <= end; i += 8) {
        const float16x8_t value = vld1q_f16(x + i);
        const float16x8_t shrunk = vbslq_f16(vcgtzq_f16(value), vsubq_f16(value, bias), vaddq_f16(value, bias));
        vst1q_f16(y + i, vbslq_f16(vcagtq_f16(value, lambd), shrunk, zero));
      }
      for (; i < end; ++i) {
        const float value = x[i];  // A half converts to and from float by itself.
        y[i] = value < -lambd_ ? value + bias_ : value > lambd_ ? value - bias_ : 0.0f;
      }
    });
  }

 private:
  static constexpr int64_t kBlock = 16384;
  float bias_ = 0, lambd_ = 0;
};

MKB_KERNEL(Shrink)
