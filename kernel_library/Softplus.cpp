#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

namespace kernels {

// log(1 + e^x) = max(x, 0) + log(1 + e^-|x|), which cannot overflow, and needs the logarithm only from 1 to 2.
inline Floats softplus(Floats x) {
  const Floats small = exp_nonpositive(-abs(x));
  const Floats slope =
      polynomial(small, 1.f, -0.499907464f, 0.331404269f, -0.236113399f, 0.15102762f, -0.0678511411f, 0.0145882973f);
  return mul_add(slope, small, max(Floats{}, x));
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::softplus, /*Cost=*/5>)
