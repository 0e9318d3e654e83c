// Winograd's minimal filtering along one axis (Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks").
// m outputs of a filter with r taps take m + r - 1 multiplications, not m * r: one for each point of an interpolation.
//
// The points are pairs +x and -x, then 0 if their number is even, and last infinity. A pair shares most of its work.
#pragma once

#include "offsets.hpp"
#include "registers.hpp"

namespace kernels {

constexpr int kFewestPoints = 4, kMostPoints = 8;

// By the number of points. Of all multiples of 1/8, these amplify rounding errors the least on three taps.
constexpr float kPairs[kMostPoints + 1][3] = {
    {}, {}, {}, {}, {1}, {0.375f, 1.25f}, {0.75f, 1.375f}, {0.25f, 0.875f, 1.75f}, {0.5f, 1, 2}};

constexpr int pair_count(int points) { return (points - 1) / 2; }

// The coefficients of the product of (z - x^2) over the pairs other than `skipped`, lowest power first.
constexpr std::array<float, 4> vanishing(int points, int skipped) {
  std::array<float, 4> product{1};
  for (int pair = 0; pair < pair_count(points); ++pair) {
    const float square = kPairs[points][pair] * kPairs[points][pair];
    for (int i = 3; i >= 0 && pair != skipped; --i) product[i] = (i > 0 ? product[i - 1] : 0) - square * product[i];
  }
  return product;
}

// One transform of many lines of vectors. Line i starts at from[i] and at to[i], which may be the same place.
struct Lines {
  Offsets from{0}, to{0};
  int64_t from_step = 0, to_step = 0;
  int outputs = 0;
  void (*transform)(const Lines&, const Real* from, Real* to) = nullptr;
};

// Both of these are for a constant factor, which is often 1 or -1.
KERNELS_INLINE inline Reals times(float factor, Reals x) { return factor == 1 ? x : splat<Real>(factor) * x; }

KERNELS_INLINE inline Reals add_times(float factor, Reals x, Reals sum) {
  return factor == 1 ? sum + x : factor == -1 ? sum - x : mul_add(splat<Real>(factor), x, sum);
}

// Calls emit(point, value) for each point of the samples `d`.
template <int Points, class Emit>
KERNELS_INLINE inline void samples_to_points(const Reals (&d)[Points], Emit emit) {
  constexpr int kCount = pair_count(Points), kHasZero = 1 - Points % 2;
  const auto filter = [&](auto skipped, int first, float scale) KERNELS_INLINE {
    constexpr auto kFactors = vanishing(Points, decltype(skipped)::value);
    constexpr int kDegree = kCount - (decltype(skipped)::value < kCount);
    Reals sum = times(scale, d[first + 2 * kDegree]);
    for (int i = 0; i < kDegree; ++i) sum = add_times(scale * kFactors[i], d[first + 2 * i], sum);
    return sum;
  };
  unroll<kCount>([&](auto pair) KERNELS_INLINE {
    // NEON's multiply-add overwrites its sum, so there the factor is cheaper at the start of a filter.
    constexpr float kX = kPairs[Points][decltype(pair)::value], kEarly = kNeon ? kX : 1, kLate = kX / kEarly;
    const Reals odd = filter(pair, kHasZero, kEarly), even = filter(pair, kHasZero + 1, 1);
    emit(2 * pair, add_times(kLate, odd, even));
    emit(2 * pair + 1, add_times(-kLate, odd, even));
  });
  for (int i = 0; i <= kHasZero; ++i) emit(2 * kCount + i, filter(std::integral_constant<int, kCount>{}, i, 1));
}

// Calls emit(j, value) for the outputs 0 ... last, given the products at(0) ... at(Points - 1).
template <int Points, class At, class Emit>
KERNELS_INLINE inline void points_to_outputs(At at, int last, Emit emit) {
  constexpr int kCount = pair_count(Points);
  Reals parts[2][kCount];  // For the even outputs, and for the odd.
  for (int pair = 0; pair < kCount; ++pair) {
    const Reals plus = at(2 * pair), minus = at(2 * pair + 1);
    parts[0][pair] = plus + minus, parts[1][pair] = plus - minus;
  }
  const Reals zero = at(Points - 2), infinity = at(Points - 1);
#pragma GCC unroll 8
  for (int j = 0; j < Points - 1; ++j) {
    Reals sum{};
    for (int pair = 0; pair < kCount; ++pair) {
      float power = 1;
      for (int i = 0; i < j; ++i) power *= kPairs[Points][pair];
      sum = pair == 0 ? times(power, parts[j % 2][pair]) : add_times(power, parts[j % 2][pair], sum);
    }
    if (j == 0 && Points % 2 == 0) sum += zero;
    if (j == last) return emit(j, sum + infinity);
    emit(j, sum);
  }
}

template <int Points>
void transform_inputs(const Lines& lines, const Real* source, Real* target) {
  const int64_t from_step = lines.from_step, to_step = lines.to_step;
  for (size_t line = 0, count = lines.from.size(); line < count; ++line) {
    const Real* from = source + lines.from[line];
    Real* to = target + lines.to[line];
    Reals d[Points];
    for (int i = 0; i < Points; ++i) {
      d[i] = load(from);
      from += from_step;
      if constexpr (kNeon) keep_in_register(from);
    }
    samples_to_points(d, [&](int point, Reals value) KERNELS_INLINE { store(to + point * to_step, value); });
  }
}

template <int Points>
void transform_outputs(const Lines& lines, const Real* source, Real* target) {
  const int64_t from_step = lines.from_step, to_step = lines.to_step;
  const int last = lines.outputs - 1;
  for (size_t line = 0, count = lines.from.size(); line < count; ++line) {
    const Real* from = source + lines.from[line];
    Real* to = target + lines.to[line];
    points_to_outputs<Points>([&](int point) KERNELS_INLINE { return load(from + point * from_step); }, last,
                              [&](int j, Reals value) KERNELS_INLINE { store(to + j * to_step, value); });
  }
}

// The same mathematics in plain numbers, for the weights and for judging a choice of points.
class Interpolation {
 public:
  // One point stands for no transform at all.
  Interpolation(int points, int taps) : points_(points), taps_(taps) {}

  // What a tap adds to the transformed weight at a point.
  KERNELS_SETUP double factor(int point, int tap) const {
    if (point == points_ - 1) return tap == taps_ - 1;
    double value = std::pow(place(point), tap);
    for (int other = 0; other < points_ - 1; ++other) value /= other == point ? 1 : place(point) - place(other);
    return value;
  }

  // What the sum at a point must start from, for every output to gain 1. It is Lagrange's polynomial, at 1.
  KERNELS_SETUP double bias_factor(int point) const {
    if (point == points_ - 1) return points_ == 1;
    double value = factor(point, 0);
    for (int other = 0; other < points_ - 1; ++other) value *= other == point ? 1 : 1 - place(other);
    return value;
  }

  // How much larger the terms of the worst output are than the output itself, and so its rounding errors.
  KERNELS_SETUP double error_growth() const {
    double worst = 0;
    for (int output = 0; output <= points_ - taps_; ++output) {
      double variance = 0;
      for (int point = 0; point < points_; ++point) {
        const double share = point == points_ - 1 ? output == points_ - taps_ : std::pow(place(point), output);
        for (int tap = 0; tap < taps_; ++tap)
          variance += std::pow(share * factor(point, tap), 2) * input_variance(point);
      }
      worst = std::max(worst, variance);
    }
    return std::sqrt(worst / taps_);
  }

 private:
  double place(int point) const {
    return point / 2 < pair_count(points_) ? (point % 2 ? -1 : 1) * kPairs[points_][point / 2] : 0;
  }

  KERNELS_SETUP double input_variance(int point) const {
    double variance = 0;
    for (const float factor : vanishing(points_, point / 2)) variance += factor * factor;
    return point == points_ - 1 && points_ % 2 ? variance : variance * (1 + place(point) * place(point));
  }

  int points_, taps_;
};

}  // namespace kernels
