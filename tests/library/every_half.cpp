// Prints the worst relative error of each of the library's functions over all halves, in roundings of 2^-11.
#include <cstdio>
#include <mkb/kernel.hpp>

#undef MKB_KERNEL
#define MKB_KERNEL(...)
#include "Acos.cpp"
#include "Acosh.cpp"
#include "Asin.cpp"
#include "Asinh.cpp"
#include "Atan.cpp"
#include "Atanh.cpp"
#include "Cos.cpp"
#include "Cosh.cpp"
#include "Erf.cpp"
#include "Sin.cpp"
#include "Sinh.cpp"
#include "Softplus.cpp"
#include "Tan.cpp"

namespace {

double roundings(double got, double wanted) {
  constexpr double kLargest = 65504, kTiny = 1e-4;
  if (std::isnan(got) || std::isnan(wanted)) return std::isnan(got) == std::isnan(wanted) ? 0 : INFINITY;
  const double error = std::abs(std::clamp(got, -kLargest, kLargest) - std::clamp(wanted, -kLargest, kLargest));
  // A result near the smallest normal half may become zero.
  return std::abs(wanted) < kTiny && error < kTiny ? 0 : error / std::abs(wanted) * 0x1p11;
}

void check(const char* name, kernels::Halves function(kernels::Halves), double reference(double)) {
  double worst = 0;
  for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    const auto x = (kernels::Halves)kernels::splat<uint16_t>(bits);
    worst = std::max(worst, roundings(function(x)[0], reference(x[0])));
  }
  std::printf("%s %f\n", name, worst);
}

}  // namespace

int main() {
  check("acos", kernels::acos, std::acos);
  check("acosh", kernels::acosh, std::acosh);
  check("asin", kernels::asin, std::asin);
  check("asinh", kernels::asinh, std::asinh);
  check("atan", kernels::atan, std::atan);
  check("atanh", kernels::atanh, std::atanh);
  check("cos", kernels::cos, std::cos);
  check("cosh", kernels::cosh, std::cosh);
  check("erf", kernels::erf, std::erf);
  check("exp", kernels::exp, std::exp);
  check("log", kernels::log, std::log);
  check("sin", kernels::sin, std::sin);
  check("sinh", kernels::sinh, std::sinh);
  check("sqrt", kernels::sqrt, std::sqrt);
  check("tan", kernels::tan, std::tan);
  check("tanh", kernels::tanh, std::tanh);
  check("reciprocal", kernels::reciprocal, [](double x) { return 1 / x; });
  check("sigmoid", kernels::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); });
  check("softplus", kernels::softplus, [](double x) { return x > 30 ? x : std::log1p(std::exp(x)); });
}
