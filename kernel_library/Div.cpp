#include "shared/elementwise.hpp"

namespace kernels {

constexpr auto quotient_of = [](auto a, auto b) {
  if constexpr (std::is_same_v<decltype(a), Ints>) {
    return quotient(a, b);
  } else {
    return a / b;
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::Binary<kernels::quotient_of>)
