#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

namespace kernels {

// tanh(log(1 + e)) = n / (n + 2) with n = e * (e + 2), which needs only one exponential.
inline Reals mish(Reals x) {
  constexpr float kLimit = kHalfPrecision ? 4.5f : 10;  // Beyond this the quotient rounds to 1.
  const Reals e = SplitExp(clamp(x, SplitExp<Reals>::kLowest, kLimit)).exp(), n = e * (e + reals(2));
  return x * divide(n, n + reals(2));
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::mish, /*Cost=*/4>)
