#include "shared/elementwise.hpp"
#include "shared/vector_math.hpp"

namespace kernels {

inline Floats erf(Floats x) {
  x = clamp(x, -4.f, 4.f);  // Beyond this the result rounds to 1.
  const Floats square = x * x;
  const Floats above = polynomial(square, 1.12837923f, 0.329978526f, 0.0698722154f, 0.00925527792f, 0.000325915433f);
  const Floats below =
      polynomial(square, 1.f, 0.625762045f, 0.170553073f, 0.0261973608f, 0.00232886709f, 1.87433834e-05f);
  return clamp(x * above / below, -1.f, 1.f);
}

}  // namespace kernels

MKB_KERNEL(kernels::Unary<kernels::erf, /*Cost=*/3>)
