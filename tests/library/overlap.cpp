// Exits with 0 if a load sees a store of another width, at an address that is not aligned.
#include "shared/vector.hpp"

__attribute__((noinline)) float overwritten(float* wide, float* narrow) {
  kernels::store(wide, kernels::splat(1.0f));
  kernels::store<2>(narrow, kernels::Vector<float, 2>{2, 2});
  return kernels::load(wide)[0];
}

int main(int count, char**) {
  alignas(64) static float values[32];
  return overwritten(values + count, values + 1) != 2;
}
