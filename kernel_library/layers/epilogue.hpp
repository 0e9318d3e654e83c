// Activations, and the last step of a product.
#pragma once

#include "../shared/registers.hpp"
#include "../shared/vector_math.hpp"

namespace kernels::layers {

// GELU is max(x, 0) - |x| * tail(|x|), where the tail of the normal distribution falls fast. A short polynomial fits a
// root of that tail, so neither an exponential nor a division is needed. For floats the fit is within 1e-7,
// because a model such as Whisper magnifies an error that all of its elements share a thousand times.
template <class Root>
KERNELS_INLINE inline Reals gelu_from(const Root& root_of_tail, Reals x) {
  const Reals size = min(reals(kHalfPrecision ? 4 : 6), abs(x));
  Reals root = root_of_tail(size);
  unroll<kHalfPrecision ? 0 : 3>([&](int) KERNELS_INLINE { root *= root; });
  return max(Reals{}, x) - size * root * root;
}

KERNELS_INLINE inline Reals gelu(Reals x) {
  static constexpr auto kRoot = polynomial_of({0.957603395f, -0.0477555953f, -0.0178488344f, -0.0012724644f,
                                               0.00059704046f, -7.37314303e-06f, -7.49328319e-06f, 5.61052673e-07f},
                                              {0.7075f, -0.2828f, -0.06534f, 0.04447f, -0.005356f});
  return gelu_from(kRoot, x);
}

// The approximation of GELU that is defined with a tanh.
KERNELS_INLINE inline Reals gelu_tanh(Reals x) {
  static constexpr auto kRoot = polynomial_of({0.957603607f, -0.0477695621f, -0.0177398459f, -0.00152461969f,
                                               0.000967321275f, -0.000190690455f, 1.61505655e-05f},
                                              {0.7075f, -0.2829f, -0.06439f, 0.04376f, -0.005244f});
  return gelu_from(kRoot, x);
}

// x / (1 + 2^whole * 2^rest). The sum hides most of the exponential's error, so this is shorter than sigmoid().
KERNELS_INLINE inline Reals silu(Reals x) {
  using F = Format<Reals>;
  constexpr float kFactor = -1.44269504f, kBiased = F::kRounder + F::kBias;
  static constexpr auto kRounded = polynomial_of({kBiased, kFactor});
  static constexpr auto kPower = polynomial_of({0.99999926f, 0.69312181f, 0.24024745f, 0.0559179f, 0.00957012f},
                                               {1.f, 0.6934f, 0.2422f, 0.05502f});
  // At these bounds the power of two has become infinity and zero.
  const Reals bounded = clamp(x, (F::kBias + 1) / kFactor, -F::kBias / kFactor), rounded = kRounded(bounded);
  const Reals rest = mul_add(bounded, reals(kFactor), reals(kBiased) - rounded);
  const Reals below = mul_add(kPower(rest), (Reals)((F::Bits)rounded << F::kFractionBits), reals(1));
#ifdef MKB_FP16
  const float16x8_t estimate = vrecpeq_f16((float16x8_t)below);
  return x * (Reals)estimate * (Reals)vrecpsq_f16((float16x8_t)below, estimate);
#else
  return x / below;
#endif
}

// A function of each element. Each kind keeps a NaN.
struct Activation {
  enum Kind { None, Clamp, LeakyRelu, Sigmoid, Silu, HardSwish, HardSigmoid, Gelu, GeluTanh, Tanh };

  Kind kind = None;
  float a = 0, b = 0;  // Clamp: the bounds. LeakyRelu: `a` is the slope. HardSigmoid: a * x + b.

  static Activation relu() { return {Clamp, 0, kInfinity}; }

  // Calls use(function) with the function of Reals. Each kind makes a copy of `use`, so keep that small.
  template <class Use>
  KERNELS_INLINE auto visit(Use use) const {
    const Reals p = reals(a), q = reals(b);
    switch (kind) {
      case Clamp:
        return use([=](Reals x) KERNELS_INLINE { return min(q, max(p, x)); });
      case LeakyRelu:
        return use([=](Reals x) KERNELS_INLINE { return select(less(x, Reals{}), x * p, x); });
      case Sigmoid:
        return use([](Reals x) KERNELS_INLINE { return sigmoid(x); });
      case Silu:
        return use([](Reals x) KERNELS_INLINE { return silu(x); });
      case HardSwish:
        return use([](Reals x) KERNELS_INLINE { return x * clamp(mul_add(x, reals(1.f / 6), reals(0.5f)), 0.f, 1.f); });
      case HardSigmoid:
        return use([=](Reals x) KERNELS_INLINE { return clamp(mul_add(x, p, q), 0.f, 1.f); });
      case Gelu:
        return use([](Reals x) KERNELS_INLINE { return gelu(x); });
      case GeluTanh:
        return use([](Reals x) KERNELS_INLINE { return gelu_tanh(x); });
      case Tanh:
        return use([](Reals x) KERNELS_INLINE { return tanh(x); });
      default:
        return use([](Reals x) KERNELS_INLINE { return x; });
    }
  }

  // Applies it to `count` whole vectors. `to` may be `from`.
  __attribute__((noinline)) void on_vectors(const Real* from, Real* to, int64_t count) const {
    visit([=](auto function) KERNELS_INLINE {
#pragma GCC unroll 2
      for (int64_t i = 0; i < count * kRealLanes; i += kRealLanes) store(to + i, function(load(from + i)));
    });
  }

  // Applies it to `count` elements. `to` may be `from`.
  void on_row(const Real* from, Real* to, int64_t count) const {
    const int tail = count % kRealLanes;
    on_vectors(from, to, count / kRealLanes);
    if (tail > 0) store(to + count - tail, (*this)(load(from + count - tail, tail)), tail);
  }

  // For a path that is not hot.
  Reals operator()(Reals x) const {
    Real lanes[kRealLanes];
    store(lanes, x);
    on_vectors(lanes, lanes, 1);
    return load(lanes);
  }
};

// What becomes of a product's sums, which already include the bias.
struct Epilogue {
  enum Combine {
    None,       // activation(sum)
    AddBefore,  // activation(sum + operand)
    AddAfter,   // activation(sum) + operand
    Multiply,   // activation(sum) * operand
  };

  Activation activation;
  Combine combine = None;
  const Real* operand = nullptr;  // Has the result's rows and columns, and may be the result itself.
  int64_t operand_stride = 0;     // From row to row.
};

}  // namespace kernels::layers
