#include "shared/elementwise.hpp"

namespace kernels {

class Mod : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    broadcast_ = {op.output(0).shape(), {op.input(0).shape(), op.input(1).shape()}};
    like_c_ = flag(op, "fmod");
    require(like_c_ || !holds_floats(op.input(0)), "floats need fmod = 1");
  }

  void run(const mkb::Op& op) override {
    with_element_type(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      const auto remainder = [follow = splat(like_c_ ? 0 : -1)](auto a, auto b) { return remainder_of(a, b, follow); };
      broadcast_.apply(op, 4, in_floats_if_real<T>(remainder), output<T>(op, 0), input<T>(op, 0), input<T>(op, 1));
    });
  }

 private:
  // C's remainder has the dividend's sign. Where `follow_divisor` is set it gets the divisor's, as in Python.
  static Ints remainder_of(Ints a, Ints b, Ints follow_divisor) {
    const Ints rest = a - quotient(a, b) * b;
    return rest + (b & follow_divisor & (rest != 0) & ((rest ^ b) < 0));
  }

  // In doubles the remainder is exact, as long as the quotient is short.
  static Floats remainder_of(Floats a, Floats b, Ints) {
    if (KERNELS_RARELY(any(~((abs(a) < abs(b) * 0x1p24f) & (abs(b) < kInfinity))))) {
      return lane_by_lane([](float x, float y) { return std::fmod(x, y); }, a, b);
    }
    using Doubles = Vector<double, kLanes>;
    const Doubles x = __builtin_convertvector(a, Doubles), y = __builtin_convertvector(b, Doubles);
    const Doubles whole = __builtin_convertvector(__builtin_convertvector(x / y, Ints), Doubles);
    return copy_sign(__builtin_convertvector(x - whole * y, Floats), a);
  }

  Broadcast<2> broadcast_;
  bool like_c_ = false;
};

}  // namespace kernels

MKB_KERNEL(kernels::Mod)
