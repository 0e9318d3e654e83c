// The types of vectors, and how they are loaded, stored and looped over.
#pragma once

#include <mkb/kernel.hpp>

// At most one of these is defined. A kernel that has no code for 512 bits defines KERNELS_NARROW before any include.
#if defined(__AVX512F__) && defined(__AVX512DQ__) && defined(__AVX512VL__) && !defined(KERNELS_NARROW)
#define KERNELS_AVX512
#elif defined(__AVX2__) && defined(__FMA__)
#define KERNELS_AVX2
#endif

// For code that takes or fills arrays of vectors, which stay in registers only when it is inlined.
#define KERNELS_INLINE __attribute__((always_inline))

// For a branch that ordinary data never takes.
#define KERNELS_RARELY(condition) __builtin_expect(condition, false)

namespace kernels {

#if defined(KERNELS_AVX512)
constexpr int kLanes = 16;
#elif defined(KERNELS_AVX2)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

#ifdef __aarch64__
constexpr bool kNeon = true;
#else
constexpr bool kNeon = false;
#endif
constexpr int kRegisters = kNeon || kLanes == 16 ? 32 : 16;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// The elements of type T in one register.
template <class T>
constexpr int kLanesOf = kLanes * sizeof(float) / sizeof(T);

template <class T, int N>
struct VectorOf {
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
  // Unlike memcpy, a store of this type tells the compiler that no pointer or size has changed. A packed struct would
  // say too much: that it cannot overlap a vector of another width.
  typedef T Unaligned __attribute__((vector_size(N * sizeof(T)), aligned(1)));
};

template <class T, int N = kLanesOf<T>>
using Vector = typename VectorOf<T, N>::Type;
using Floats = Vector<float>;
using Ints = Vector<int32_t>;  // Also what a comparison gives: -1 where it holds, 0 elsewhere.

// Float tensors are stored as Real, which is a half at fp16 and otherwise a float.
using mkb::Real;
using Reals = Vector<Real>;
constexpr int kRealLanes = kLanesOf<Real>;
constexpr bool kHalfPrecision = sizeof(Real) == 2;

template <class V>
using ElementOf = std::decay_t<decltype(std::declval<V>()[0])>;

// An integer as wide as T, which is what comparing vectors of T gives in each lane.
template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 1, int8_t, std::conditional_t<sizeof(T) == 2, int16_t, int32_t>>;

// The type in which T is summed: float for a half, and otherwise T itself.
template <class T>
using WideOf = std::conditional_t<std::is_same_v<T, Real>, float, T>;

template <class T>
inline Vector<T> splat(T value) {
  return value - Vector<T>{};  // Adding zero would lose the sign of -0, and so cost an instruction.
}

#ifdef MKB_FP16
template <>
inline Reals splat(Real value) {
  return (Reals)vdupq_n_f16(value);
}
#endif

inline Reals reals(float value) { return splat<Real>(value); }

// One element in every lane, bit for bit, so it may be an integer that travels as a float.
template <class T>
inline Vector<T> repeat(const T* element) {
  BitsOf<T> bits;
  std::memcpy(&bits, element, sizeof bits);
  return (Vector<T>)splat(bits);
}

template <class T = float>
inline Vector<BitsOf<T>> lane_numbers() {
  Vector<BitsOf<T>> numbers{};
  for (int lane = 0; lane < kLanesOf<T>; ++lane) numbers[lane] = lane;
  return numbers;
}

// The lanes I... of `a` and `b`, where those of `b` are numbered after those of `a`.
template <int... I, class V>
KERNELS_INLINE inline auto shuffle(V a, V b) {
#if defined(__clang__) || __GNUC__ >= 12
  return __builtin_shufflevector(a, b, I...);
#else  // Before version 12, gcc has only a shuffle that keeps the number of lanes.
  using T = ElementOf<V>;
  constexpr int kGiven = sizeof(V) / sizeof(T);
  if constexpr (sizeof...(I) == kGiven) {
    return __builtin_shuffle(a, b, Vector<BitsOf<T>, kGiven>{I...});
  } else {
    return Vector<T, sizeof...(I)>{(I < kGiven ? a : b)[I % kGiven]...};
  }
#endif
}

template <int... I, class V>
inline auto shuffle(V a) {
  return shuffle<I...>(a, a);
}

template <int First, int Step, class V, int... I>
KERNELS_INLINE inline V spaced_lanes(V a, V b, std::integer_sequence<int, I...>) {
  return shuffle<(First + Step * I) % int{2 * sizeof...(I)}...>(a, b);
}

// The lanes First, First + Step ... of `a` and `b`, counting round and round.
template <int First, int Step, class V>
KERNELS_INLINE inline V spaced_lanes(V a, V b) {
  return spaced_lanes<First, Step>(a, b, std::make_integer_sequence<int, sizeof(V) / sizeof(ElementOf<V>)>{});
}

#ifdef KERNELS_AVX512
// gcc 12 warns of an uninitialised value in many intrinsics that take no mask.
constexpr __mmask16 kEveryLane = 0xffff;

inline __mmask16 first_lanes(int count) { return (1u << std::clamp(count, 0, kLanes)) - 1; }
#endif

// Stands for a whole vector, and selects the overloads that need no mask. As a count, it is that of floats.
struct AllLanes {
  constexpr operator int() const { return kLanes; }
};

// Reads N elements, or without N a whole register.
template <int N = 0, class T, int Count = N ? N : kLanesOf<T>>
inline Vector<T, Count> load(const T* from, AllLanes = {}) {
  return *reinterpret_cast<const typename VectorOf<T, Count>::Unaligned*>(from);
}

template <int N = 0, class T, int Count = N ? N : kLanesOf<T>>
inline void store(T* to, Vector<T, Count> value, AllLanes = {}) {
  *reinterpret_cast<typename VectorOf<T, Count>::Unaligned*>(to) = value;
}

// Reads the first `count` lanes and leaves the others zero. A count below 0 means none, and one too large means all.
template <class T>
inline Vector<T> load(const T* from, int count) {
#if defined(KERNELS_AVX512)
  return (Vector<T>)_mm512_maskz_loadu_ps(first_lanes(count), from);
#elif defined(KERNELS_AVX2)
  return (Vector<T>)_mm256_maskload_ps(reinterpret_cast<const float*>(from), (__m256i)(lane_numbers() < count));
#else
  if (count >= kLanesOf<T>) return load(from);
  const auto few = [](const T* first, int n) {
    return Vector<T, 4>{n > 0 ? first[0] : T{}, n > 1 ? first[1] : T{}, n > 2 ? first[2] : T{}, T{}};
  };
  if constexpr (kLanesOf<T> == 4) {
    return few(from, count);
  } else {
    using Words = Vector<uint64_t>;
    if (count < 4) return (Vector<T>)Words{(uint64_t)few(from, count), 0};
    return (Vector<T>)Words{(uint64_t)load<4>(from), (uint64_t)few(from + 4, count - 4)};
  }
#endif
}

// Writes the first `count` lanes. Before AVX-512, a masked store is slower on AMD processors than one piece by piece.
template <class T>
inline void store(T* to, Vector<T> value, int count) {
#ifdef KERNELS_AVX512
  _mm512_mask_storeu_ps(to, first_lanes(count), (__m512)value);
#else
  if (count >= kLanesOf<T>) return store(to, value);
  auto quad = shuffle<0, 1, 2, 3>(value);
  if constexpr (kLanesOf<T> == 8) {
    if (count >= 4) {
      store<4>(to, quad);
      quad = shuffle<4, 5, 6, 7>(value);
      to += 4;
      count -= 4;
    }
  }
  if (count > 0) to[0] = quad[0];
  if (count > 1) to[1] = quad[1];
  if (count > 2) to[2] = quad[2];
#endif
}

// Comparisons and `?:` for code that may run on halves, where gcc would take the operators one lane at a time.
template <class V>
inline auto less(V a, V b) {
  return a < b;
}

template <class V>
inline auto less_equal(V a, V b) {
  return a <= b;
}

template <class V>
inline auto equal(V a, V b) {
  return a == b;
}

template <class Mask, class V>
inline V select(Mask mask, V chosen, V otherwise) {
  if constexpr (sizeof(ElementOf<V>) == 2) {
    return (V)(((Mask)chosen & mask) | ((Mask)otherwise & ~mask));
  } else {
    return mask ? chosen : otherwise;
  }
}

// Replaces the lanes past a tail's end, so that they cannot disturb a sum or a maximum.
template <class V, class Lanes>
inline V pad_lanes(V value, Lanes lanes, V padding) {
  using T = ElementOf<V>;
  if constexpr (std::is_same_v<Lanes, AllLanes>) return value;
  const int count = sizeof(T) == 2 ? std::clamp<int>(lanes, 0, kLanesOf<T>) : int{lanes};
  return select(lane_numbers<T>() < splat<BitsOf<T>>(count), value, padding);
}

// Calls fn(i, lanes) for each vector of T in [0, count). `lanes` is AllLanes, or an int for the tail.
template <class T = float, class Fn>
KERNELS_INLINE inline void for_each_vector(int64_t count, Fn fn) {
  int64_t i = 0;
#pragma GCC unroll 2
  for (; i + kLanesOf<T> <= count; i += kLanesOf<T>) fn(i, AllLanes{});
  if (i < count) fn(i, static_cast<int>(count - i));
}

template <class Fn, int... I>
KERNELS_INLINE inline void unroll([[maybe_unused]] Fn fn, std::integer_sequence<int, I...>) {
  (fn(std::integral_constant<int, I>{}), ...);
}

// Calls fn(0) ... fn(N - 1) with compile-time indices, which is what keeps an array of vectors in registers.
template <int N, class Fn>
KERNELS_INLINE inline void unroll(Fn fn) {
  unroll(fn, std::make_integer_sequence<int, N>{});
}

}  // namespace kernels
