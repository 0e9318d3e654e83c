// The description of one small matrix product, whose operands fit the caches.
#pragma once

#include "panels.hpp"

namespace kernels {

// Row i starts at data + offsets[i].
template <class T>
struct RowsOf {
  T* data = nullptr;
  const int32_t* offsets = nullptr;

  T* operator[](int64_t row) const { return data + offsets[row]; }
};

// c = alpha * a * b + beta * addend. Element (i, k) of `a` is a[i][steps[k]], and is read where it lies.
struct Multiplication {
  int64_t rows = 0;
  RowsOf<const Real> a;
  const int32_t* steps = nullptr;
  int64_t run = 1;  // The steps come in runs of this many neighbours.
  Panels b;
  RowsOf<Real> c;
  RowsOf<const Real> addend;  // May be absent, or c itself.
  bool addend_per_row = false;
  float alpha = 1, beta = 1;
  // What the caller will need next. x86 fetches it at an even pace, while the arithmetic leaves the memory idle.
  const Real* upcoming = nullptr;
  int64_t upcoming_size = 0;

  // A bias costs nothing as the first term of a sum.
  bool starts_from_addend() const { return addend.data && addend_per_row && alpha == 1 && beta == 1; }
};

// The greatest `run` that the first `depth` steps allow.
KERNELS_SETUP inline int64_t common_run(const int32_t* steps, int64_t depth) {
  int64_t run = depth;
  for (int64_t k = 1; k < depth; ++k) run = steps[k] == steps[k - 1] + 1 ? run : std::gcd(run, k);
  return run;
}

}  // namespace kernels
