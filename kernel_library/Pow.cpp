#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

namespace kernels {

class Pow : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    broadcast_ = {op.output(0).shape(), {op.input(0).shape(), op.input(1).shape()}};
  }

  void run(const mkb::Op& op) override {
    with_element_type(op.input(1), [&](auto zero) {
      const auto* exponents = input<decltype(zero)>(op, 1);
      holds_floats(op.input(0)) ? raise_floats(op, exponents) : raise_integers(op, exponents);
    });
  }

 private:
  template <class T>
  void raise_floats(const mkb::Op& op, const T* exponents) const {
    // Norms and GELU have a single exponent that needs no logarithm.
    const float single = op.input(1).size() == 1 ? exponents[0] : 0;
    if (single == 2 || single == 3) return multiply_out(op, single == 3);
    const auto raise = [](Floats x, Vector<WideOf<T>> y) { return power(x, __builtin_convertvector(y, Floats)); };
    // The exponent multiplies the logarithm's error, which is too large in halves.
    broadcast_.apply(op, 6, in_floats(raise), output(op, 0), input(op, 0), exponents);
  }

  template <class T>
  void raise_integers(const mkb::Op& op, const T* exponents) const {
    const auto raise = [](Ints x, Vector<WideOf<T>> y) { return whole_power(x, y); };
    broadcast_.apply(op, 64, in_floats_if_real<T>(raise), output<int32_t>(op, 0), input<int32_t>(op, 0), exponents);
  }

  static void multiply_out(const mkb::Op& op, bool cube) {
    map_elements(op, 1, [cube](Reals x) { return cube ? x * x * x : x * x; });
  }

  KERNELS_INLINE static Floats power(Floats x, Floats y) {
    if (KERNELS_RARELY(any_outside(x, std::numeric_limits<float>::min(), kInfinity) || any(~(abs(y) < kInfinity)))) {
      return any_power(x, y);
    }
    return exp(y * log_ordinary(x));
  }

  // With C's rules for zeros, infinities and negative bases.
  __attribute__((noinline)) static Floats any_power(Floats x, Floats y) {
    const Ints is_one = (y == 0) | (x == 1.f) | ((x == -1.f) & (abs(y) == kInfinity));
    const Floats size = is_one ? splat(1.f) : exp(y * log(abs(x)));
    const Ints whole = floor(y) == y, odd = whole & (floor(0.5f * y) != 0.5f * y);
    const Ints undefined = (x < 0) & (x > -kInfinity) & ~whole;  // All its bits make a NaN.
    return (Floats)((Ints)size | ((Ints)x & odd & INT32_MIN) | undefined);
  }

  template <class V>
  __attribute__((noinline)) static Ints whole_power(Ints x, V y) {
    for (int lane = 0; lane < kLanes; ++lane) {
      x[lane] = std::fmin(std::fmax(std::pow(double(x[lane]), double(y[lane])), INT32_MIN), INT32_MAX);
    }
    return x;
  }

  Broadcast<2> broadcast_;
};

}  // namespace kernels

MKB_KERNEL(kernels::Pow)
