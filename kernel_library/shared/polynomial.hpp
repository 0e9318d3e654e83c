// Polynomials of vectors, by Horner's rule. Coefficients are listed lowest power first.
#pragma once

#include "simd.hpp"

namespace kernels {

// For a path that is not hot.
template <class... Higher>
inline Floats polynomial([[maybe_unused]] Floats x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return mul_add(polynomial(x, higher...), x, splat(constant));
  }
}

// NEON's multiply-add overwrites the term that it adds to, so each coefficient is needed afresh each time. Copying it
// from a register would occupy a vector unit, while the load units have little to do. An object must be static.
template <class T, int N>
class Polynomial {
 public:
  constexpr explicit Polynomial(const float (&coefficients)[N]) {
    for (int i = 0; i < N * kCopies; ++i) table_[i / kCopies][i % kCopies] = static_cast<T>(coefficients[i / kCopies]);
  }

  KERNELS_INLINE Vector<T> operator()(Vector<T> x) const {
    Vector<T> sum = splat(table_[N - 1][0]);
    unroll<N - 1>([&](int i) KERNELS_INLINE { sum = step(sum, x, table_[N - 2 - i]); });
    return sum;
  }

 private:
  static constexpr int kCopies = kNeon ? kLanesOf<T> : 1;

  KERNELS_INLINE static Vector<T> step(Vector<T> sum, Vector<T> x, const T (&coefficient)[kCopies]) {
#ifdef __aarch64__
    // Left to itself, gcc often loads the coefficient and then copies it after all.
    Vector<T> next;
    const auto& term = reinterpret_cast<const Vector<T>&>(coefficient);
    if constexpr (sizeof(T) == 2) {
      asm("ldr %q0, %3\n\tfmla %0.8h, %1.8h, %2.8h" : "=&w"(next) : "w"(sum), "w"(x), "m"(term));
    } else {
      asm("ldr %q0, %3\n\tfmla %0.4s, %1.4s, %2.4s" : "=&w"(next) : "w"(sum), "w"(x), "m"(term));
    }
    return next;
#else
    return mul_add(sum, x, splat(coefficient[0]));
#endif
  }

  alignas(16) T table_[N][kCopies] = {};
};

template <class T = Real, int N>
constexpr Polynomial<T, N> polynomial_of(const float (&coefficients)[N]) {
  return Polynomial<T, N>(coefficients);
}

// Halves need fewer terms than floats.
template <class T = Real, int N, int M>
constexpr auto polynomial_of(const float (&for_floats)[N], const float (&for_halves)[M]) {
  if constexpr (sizeof(T) == 2) {
    return polynomial_of<T>(for_halves);
  } else {
    return polynomial_of<T>(for_floats);
  }
}

}  // namespace kernels
