// Softmax over the last axis, in the vector extensions of gcc and clang.
#include <mkb/kernel.hpp>

#ifdef __AVX2__
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;  // NEON or SSE.
#endif
using Floats = float __attribute__((vector_size(4 * kLanes)));
using Bits = uint32_t __attribute__((vector_size(4 * kLanes)));

static Floats load(const float* from) {
  Floats v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

static void store(float* to, Floats v) { std::memcpy(to, &v, sizeof v); }

static Floats larger(Floats a, Floats b) { return a < b ? b : a; }

// Returns e^x for x <= 0, as 2^n * e^r, where n is a whole number and |r| <= ln(2) / 2.
static Floats exp_of(Floats x) {
  constexpr float kRound = 0x1.8p23f;  // Adding this rounds a float, and leaves the integer in its low bits.
  x = larger(x, Floats{} - 60);        // e^-60 is as good as 0 here, and keeps 2^n a normal float.
  const Floats rounded = x * 1.44269504f + kRound;
  const Floats r = x - (rounded - kRound) * 0.69314718f;
  const Floats series = 1 + r * (1 + r * (1 / 2.f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f)))));
  return series * (Floats)(((Bits)rounded + 127) << 23);
}

class SoftmaxKernel : public mkb::Kernel {
 public:
  void run(const mkb::Op& op) override {
    const int64_t width = op.input(0).shape().back();
    const int64_t rows = op.input(0).size() / width;
    const int64_t whole = width - width % kLanes;  // The rest of a row is its tail.
    for (int64_t row = 0; row < rows; ++row) {
      const float* x = op.input(0).data<float>() + row * width;
      float* y = op.output(0).data<float>() + row * width;

      float top = x[0];
      Floats tops = Floats{} + top;
      for (int64_t i = 0; i < whole; i += kLanes) tops = larger(tops, load(x + i));
      for (int lane = 0; lane < kLanes; ++lane) top = std::max<float>(top, tops[lane]);
      for (int64_t i = whole; i < width; ++i) top = std::max(top, x[i]);

      Floats sums{};
      for (int64_t i = 0; i < whole; i += kLanes) {
        const Floats e = exp_of(load(x + i) - top);
        store(y + i, e);
        sums += e;
      }
      float sum = 0;
      for (int lane = 0; lane < kLanes; ++lane) sum += sums[lane];
      for (int64_t i = whole; i < width; ++i) sum += y[i] = std::exp(x[i] - top);

      const float scale = 1 / sum;
      for (int64_t i = 0; i < width; ++i) y[i] *= scale;
    }
  }
};

MKB_KERNEL(SoftmaxKernel)
