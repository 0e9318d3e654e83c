// The discrete Fourier transform of any length, with a signal of its own in each lane, so that it needs no shuffles.
#pragma once

#include "shape.hpp"
#include "simd.hpp"

namespace kernels {

struct Complex {
  Floats real, imaginary;

  Complex operator+(const Complex& z) const { return {real + z.real, imaginary + z.imaginary}; }
  Complex operator-(const Complex& z) const { return {real - z.real, imaginary - z.imaginary}; }
  Complex conjugate() const { return {real, -imaginary}; }
  Complex over_i() const { return {imaginary, -real}; }
};

// A number on the unit circle, the same for all lanes.
struct Root {
  float real, imaginary;

  Complex operator*(const Complex& z) const {
    return {real * z.real - imaginary * z.imaginary, real * z.imaginary + imaginary * z.real};
  }
};

// e^(-2 pi i k / n) for each k below n.
KERNELS_SETUP inline std::vector<Root> roots_of_unity(int64_t n) {
  std::vector<Root> roots(n);
  for (int64_t k = 0; k < n; ++k) {
    const double angle = -2 * M_PI * k / n;
    roots[k] = {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
  }
  return roots;
}

// Stockham's form of the fast transform: each pass goes from one buffer to the other, and the last leaves all in order.
class Fourier {
 public:
  Fourier() = default;

  KERNELS_SETUP explicit Fourier(int64_t length) : roots_(roots_of_unity(length)) {
    for (; length % 4 == 0; length /= 4) radices_.push_back(4);
    for (int64_t radix = 2; length > 1; ++radix) {
      for (; length % radix == 0; length /= radix) radices_.push_back(radix);
    }
  }

  // Overwrites both buffers, and returns the one that holds the spectrum.
  Complex* run(Complex* from, Complex* to) const {
    int64_t run = 1;  // The product of the radices done.
    for (const int64_t radix : radices_) {
      radix == 4 ? pass_of_four(from, run, to) : radix == 2 ? pass_of_two(from, run, to) : pass(radix, from, run, to);
      run *= radix;
      std::swap(from, to);
    }
    return from;
  }

 private:
  void pass_of_two(const Complex* from, int64_t run, Complex* to) const {
    const int64_t part = roots_.size() / 2;
    for (int64_t first = 0; first < part; first += run, to += run) {
      const Root root = roots_[first];
      for (int64_t i = 0; i < run; ++i, ++from, ++to) {
        const Complex a = from[0], b = from[part];
        to[0] = a + b;
        to[run] = root * (a - b);
      }
    }
  }

  void pass_of_four(const Complex* from, int64_t run, Complex* to) const {
    const int64_t part = roots_.size() / 4;
    for (int64_t first = 0; first < part; first += run, to += 3 * run) {
      const Root once = roots_[first], twice = roots_[2 * first], thrice = roots_[3 * first];
      for (int64_t i = 0; i < run; ++i, ++from, ++to) {
        const Complex a = from[0], b = from[part], c = from[2 * part], d = from[3 * part];
        const Complex even = a + c, odd = b + d, cosine = a - c, sine = (b - d).over_i();
        to[0] = even + odd;
        to[run] = once * (cosine + sine);
        to[2 * run] = twice * (even - odd);
        to[3 * run] = thrice * (cosine - sine);
      }
    }
  }

  // Any other prime, by the definition.
  void pass(int64_t radix, const Complex* from, int64_t run, Complex* to) const {
    const int64_t length = roots_.size(), part = length / radix;
    for (int64_t first = 0; first < part; first += run) {
      for (int64_t k = 0; k < radix; ++k) {
        for (int64_t i = first; i < first + run; ++i) {
          Complex sum = from[i];
          for (int64_t j = 1, turn = 0; j < radix; ++j) {
            if ((turn += k * part) >= length) turn -= length;
            sum = sum + roots_[turn] * from[i + j * part];
          }
          *to++ = roots_[first * k] * sum;
        }
      }
    }
  }

  std::vector<Root> roots_;
  Shape radices_;
};

}  // namespace kernels
