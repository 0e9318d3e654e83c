#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

namespace kernels {

// log(1 + e^x) = max(x, 0) + log(1 + e^-|x|), which cannot overflow, and needs the logarithm only from 1 to 2.
inline Reals softplus(Reals x) {
  static constexpr auto kSlope =
      polynomial_of({1.f, -0.499907464f, 0.331404269f, -0.236113399f, 0.15102762f, -0.0678511411f, 0.0145882973f},
                    {1.f, -0.4897f, 0.2607f, -0.07818f});
  const Reals small = exp_nonpositive(-abs(x));
  return mul_add(kSlope(small), small, max(Reals{}, x));
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::softplus, /*Cost=*/5>)
