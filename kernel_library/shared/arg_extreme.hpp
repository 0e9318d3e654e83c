// The position of the best value along an axis, where `Best` is Largest or Smallest.
// As in ONNX Runtime, a NaN beats nothing and nothing beats it, so it wins only from the first position.
#pragma once

#include "fold.hpp"
#include "parallel.hpp"
#include "tensors.hpp"

namespace kernels {

template <class Best>
class ArgExtreme : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    split_ = split_at(op.input(0).shape(), op.attr<int64_t>("axis", 0));
    require(split_.length > 0, "an empty axis has no extreme");
    last_wins_ = flag(op, "select_last_index");
  }

  void run(const mkb::Op& op) override {
    with_element_type(op.input(0), [&](auto zero) {
      const auto* x = input<decltype(zero)>(op, 0);
      last_wins_ ? search<true>(op, x) : search<false>(op, x);
    });
  }

 private:
  static constexpr int64_t kStripWidth = 1024;

  template <bool LastWins, class T>
  void search(const mkb::Op& op, const T* x) const {
    int32_t* y = output<int32_t>(op, 0);
    const int64_t length = split_.length, inner = split_.inner;
    if (inner == 1 && length <= kShortLength) {
      parallel_ranges(op, split_.outer, length, [=](int64_t begin, int64_t end, int) {
        fold_short_rows<T>(x + begin * length, end - begin, length, y + begin, short_rows<LastWins, T>);
      });
    } else if (inner == 1) {
      parallel_items(op, split_.outer, length,
                     [=](int64_t row, int) { y[row] = along_row<LastWins>(x + row * length, length); });
    } else {
      parallel_strips(op, split_, kStripWidth, 1, [=](int64_t outer, int64_t column, int64_t width) {
        const auto search_in = [&](auto lane) {
          down_columns<LastWins, decltype(lane)>(x + outer * length * inner + column, length, inner, width,
                                                 y + outer * inner + column);
        };
        length <= std::numeric_limits<BitsOf<T>>::max() ? search_in(T{}) : search_in(WideOf<T>{});
      });
    }
  }

  // Finding the value and then its place is faster than carrying positions along. Only the block that holds the
  // value is read twice.
  template <bool LastWins, class T>
  static int32_t along_row(const T* x, int64_t length) {
    constexpr int64_t kBlock = (kNeon ? 128 : 64) * kLanesOf<T>;
    const auto pick = [](Vector<T> best, Vector<T> value) { return better_number(value, best); };
    Vector<T> best = splat(x[0]);
    int64_t best_block = 0;
    for (int64_t block = 0; block < length; block += kBlock) {
      const int64_t count = std::min(kBlock, length - block);
      // Starting from the row's first value would make every block seem to tie with it.
      const Vector<T> found = fold_row(x + block, count, splat(identity_of<T, Best>()), pick);
      if (any(replaces<LastWins>(found, best))) best = found, best_block = block;
    }
    int64_t count = std::min(kBlock, length - best_block);
    if constexpr (kNeon) {  // Narrow vectors make it worth stopping at the line that holds the value.
      constexpr int kLine = 4 * kLanesOf<T>;
      for (; count > kLine; count -= kLine, best_block += LastWins ? 0 : kLine) {
        const T* line = x + best_block + (LastWins ? count - kLine : 0);
        const auto holds = [&](int v) { return equal(load(line + v * kLanesOf<T>), best); };
        if (!any((holds(0) | holds(1)) | (holds(2) | holds(3)))) continue;
        best_block = line - x, count = kLine;
        break;
      }
    }
    using Place = BitsOf<T>;
    const auto nearer = [](Vector<Place> a, Vector<Place> b) { return (LastWins ? a > b : a < b) ? a : b; };
    const auto nowhere = splat<Place>(LastWins ? -1 : std::numeric_limits<Place>::max());
    const int32_t place = fold(count, nowhere, nearer, [=](int64_t i, auto lanes) {
      return equal(load(x + best_block + i, lanes), best) ? lane_numbers<T>() + splat<Place>(i) : nowhere;
    })[0];
    return place == nowhere[0] ? 0 : best_block + place;
  }

  template <bool LastWins, class T>
  static auto short_rows(ShortRows<T> rows) {
    Leader<LastWins, T> leader{};
    rows.for_each_column([&](int column, Vector<T> values) {
      column == 0 ? void(leader.value = values) : leader.meet(values, splat<BitsOf<T>>(column));
    });
    return to_stored(leader.place);
  }

  // A band of rows makes one trip to the leaders in memory.
  template <bool LastWins, class Lane, class T>
  static void down_columns(const T* x, int32_t rows, int64_t stride, int width, int32_t* y) {
    using Places = Vector<BitsOf<Lane>>;
    constexpr int32_t kBand = kNeon ? 16 : 8, kStep = kLanesOf<Lane>, kChains = kNeon ? 8 : 4;
    Leader<LastWins, Lane> leaders[kStripWidth / kStep];
    for (int32_t band = 0; band < rows; band += kBand) {
      const int32_t end = std::min(band + kBand, rows);
      const auto take = [&](int column, auto chains, auto lanes) KERNELS_INLINE {
        Leader<LastWins, Lane> local[chains];
        unroll<chains>([&](int c) KERNELS_INLINE {
          local[c].value = band ? leaders[column / kStep + c].value : load_as<Lane>(x + column + c * kStep, lanes);
          local[c].place = band ? leaders[column / kStep + c].place : Places{};
        });
        Places place = splat<BitsOf<Lane>>(band);
#pragma GCC unroll 1
        for (int32_t row = band; row < end; ++row, place += 1) {
          const T* from = x + row * stride + column;
          unroll<chains>([&](int c) KERNELS_INLINE { local[c].meet(load_as<Lane>(from + c * kStep, lanes), place); });
        }
        unroll<chains>([&](int c) KERNELS_INLINE {
          leaders[column / kStep + c].value = local[c].value;
          leaders[column / kStep + c].place = local[c].place;
        });
      };
      int column = 0;
      for (; column + kChains * kStep <= width; column += kChains * kStep)
        take(column, std::integral_constant<int, kChains>{}, AllLanes{});
      for (; column < width; column += kStep) take(column, std::integral_constant<int, 1>{}, width - column);
    }
    for (int i = 0; i < width; i += kStep) store(y + i, to_stored(leaders[i / kStep].place), width - i);
  }

  // In each lane, the best value so far and where it stood.
  template <bool LastWins, class T>
  struct Leader {
    Vector<T> value;
    Vector<BitsOf<T>> place;

    KERNELS_INLINE void meet(Vector<T> rival, Vector<BitsOf<T>> rivals_place) {
      const auto wins = replaces<LastWins>(rival, value);
      // Places only grow, so a maximum records the latest winner, and on x86 is cheaper than a blend.
      place = kNeon ? select(wins, rivals_place, place) : max(place, wins & rivals_place);
      value = better(rival, value);
    }
  };

  static constexpr bool kLargest = std::is_same_v<Best, Largest>;

  template <class V>
  static V better(V rival, V best) {
#if defined(KERNELS_AVX2) || defined(KERNELS_AVX512)
    return Best{}(rival, best);  // These instructions give the second operand when either is NaN.
#else
    return select(replaces</*LastWins=*/false>(rival, best), rival, best);
#endif
  }

  // As `better`, where `best` is not NaN. NEON has one instruction for that.
  template <class V>
  static V better_number(V rival, V best) {
#ifdef __aarch64__
    if constexpr (std::is_same_v<V, Floats>) return kLargest ? vmaxnmq_f32(rival, best) : vminnmq_f32(rival, best);
#endif
#ifdef MKB_FP16
    if constexpr (std::is_same_v<V, Halves>) {
      const float16x8_t a = (float16x8_t)rival, b = (float16x8_t)best;
      return (V)(kLargest ? vmaxnmq_f16(a, b) : vminnmq_f16(a, b));
    }
#endif
    return better(rival, best);
  }

  template <bool LastWins, class V>
  static auto replaces(V rival, V best) {
    const V low = kLargest ? best : rival, high = kLargest ? rival : best;
    return LastWins ? less_equal(low, high) : less(low, high);
  }

  AxisSplit split_;
  bool last_wins_ = false;
};

}  // namespace kernels
