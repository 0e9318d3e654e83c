#include "shared/elementwise.hpp"

namespace kernels {

inline constexpr auto sum_of_two = [](auto a, auto b) { return a + b; };

struct SumOfInputs : Variadic<sum_of_two> {
  void run(const mkb::Op& op) override {
    if (op.input_count() > 1) return Variadic::run(op);
    map_elements(op, 1, [](Reals x) { return x; });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::SumOfInputs)
