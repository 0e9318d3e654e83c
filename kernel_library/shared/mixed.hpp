// Functions whose operands or results differ in width, as halves and integers do. At fp32 none of this makes any code.
#pragma once

#include "simd.hpp"

namespace kernels {

// As many four-byte elements as a vector has halves.
template <class T>
struct Wide {
  Vector<T> low, high;

  T operator[](int lane) const { return lane < kLanes ? low[lane] : high[lane - kLanes]; }
};

// The lanes of a function that reads or writes all these types.
template <class... T>
constexpr int kCommonLanes = std::max({kLanesOf<T>...});

inline AllLanes high_lanes(AllLanes) { return {}; }
inline int high_lanes(int count) { return count - kLanes; }

// Reads N elements, into one vector or two.
template <int N, class T, class Lanes>
inline auto load_lanes(const T* from, Lanes lanes) {
  if constexpr (N == kLanesOf<T>) {
    return load(from, lanes);
  } else {
    return Wide<T>{load(from, lanes), load(from + kLanes, high_lanes(lanes))};
  }
}

template <class T, class Lanes = AllLanes>
inline void store(T* to, const Wide<T>& value, Lanes lanes = {}) {
  store(to, value.low, lanes);
  store(to + kLanes, value.high, high_lanes(lanes));
}

inline Ints to_stored(Ints x) { return x; }

// From what a comparison gives to 1 and 0, and from stored booleans to a mask of those that are false.
inline Ints to_booleans(Ints mask) { return mask & 1; }
inline Ints is_false(Ints booleans) { return booleans == 0; }

inline Ints matches(Ints x, int32_t wanted) { return x == wanted; }

#ifdef MKB_FP16
// From lanes that are not negative to integers as they are stored.
inline Wide<int32_t> to_stored(Shorts x) {
  return {(Ints)shuffle<0, 8, 1, 9, 2, 10, 3, 11>(x, Shorts{}), (Ints)shuffle<4, 12, 5, 13, 6, 14, 7, 15>(x, Shorts{})};
}

inline Wide<int32_t> to_booleans(Shorts mask) { return to_stored(mask & 1); }

inline Shorts is_false(const Wide<int32_t>& booleans) {
  return shuffle<0, 2, 4, 6, 8, 10, 12, 14>((Shorts)booleans.low, (Shorts)booleans.high) == 0;
}

inline Shorts matches(const Wide<int32_t>& x, int32_t wanted) {
  return shuffle<0, 2, 4, 6, 8, 10, 12, 14>((Shorts)(x.low == wanted), (Shorts)(x.high == wanted));
}

inline Wide<float> widen(Halves x) { return {widen_low(x), widen_high(x)}; }
inline Wide<int32_t> widen(const Wide<int32_t>& x) { return x; }
inline Halves join(Floats low, Floats high) { return narrow(low, high); }
inline Wide<int32_t> join(Ints low, Ints high) { return {low, high}; }

// Makes a function of Floats and Ints serve for Reals, and for as many integers.
template <class Function>
constexpr auto in_floats(Function function) {
  return [=](auto... x) KERNELS_INLINE { return join(function(widen(x).low...), function(widen(x).high...)); };
}
#else
template <class Function>
constexpr Function in_floats(Function function) {
  return function;
}
#endif

// As in_floats where T is Real. A function of integers alone stays as it is.
template <class T, class Function>
constexpr auto in_floats_if_real(Function function) {
  if constexpr (std::is_same_v<T, Real>) {
    return in_floats(function);
  } else {
    return function;
  }
}

}  // namespace kernels
