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
        fold_short_rows(x + begin * length, end - begin, length, y + begin, short_rows<LastWins, T>);
      });
    } else if (inner == 1) {
      parallel_items(op, split_.outer, length,
                     [=](int64_t row, int) { y[row] = along_row<LastWins>(x + row * length, length); });
    } else {
      parallel_strips(op, split_, kStripWidth, 1, [=](int64_t outer, int64_t column, int64_t width) {
        down_columns<LastWins>(x + outer * length * inner + column, length, inner, width, y + outer * inner + column);
      });
    }
  }

  // Finding the value and then its place is faster than carrying positions along. Only the block that holds the
  // value is read twice.
  template <bool LastWins, class T>
  static int32_t along_row(const T* x, int64_t length) {
    constexpr int64_t kBlock = 64 * kLanes;
    const auto pick = [](Vector<T> best, Vector<T> value) { return better(value, best); };
    Vector<T> best = splat(x[0]);
    int64_t best_block = 0;
    for (int64_t block = 0; block < length; block += kBlock) {
      const int64_t count = std::min(kBlock, length - block);
      // Starting from the row's first value would make every block seem to tie with it.
      const Vector<T> found = fold_row(x + block, count, splat(identity_of<T, Best>()), pick);
      if (any(replaces<LastWins>(found, best))) best = found, best_block = block;
    }
    const auto nearer = [](Ints a, Ints b) { return (LastWins ? a > b : a < b) ? a : b; };
    const Ints nowhere = splat(LastWins ? -1 : INT32_MAX);
    const int32_t place = fold(std::min(kBlock, length - best_block), nowhere, nearer, [=](int64_t i, auto lanes) {
      return load(x + best_block + i, lanes) == best ? lane_numbers() + static_cast<int32_t>(i) : nowhere;
    })[0];
    return place == nowhere[0] ? 0 : best_block + place;
  }

  template <bool LastWins, class T>
  static Ints short_rows(ShortRows<T> rows) {
    Leader<LastWins, T> leader{};
    rows.for_each_column([&](int column, Vector<T> values) {
      column == 0 ? void(leader.value = values) : leader.meet(values, splat(column));
    });
    return leader.place;
  }

  // A band of rows makes one trip to the leaders in memory.
  template <bool LastWins, class T>
  static void down_columns(const T* x, int32_t rows, int64_t stride, int width, int32_t* y) {
    constexpr int32_t kBand = 8;
    Leader<LastWins, T> leaders[kStripWidth / kLanes];
    for (int32_t band = 0; band < rows; band += kBand) {
      const int32_t end = std::min(band + kBand, rows);
      const auto take = [&](int column, auto chains, auto lanes) KERNELS_INLINE {
        Leader<LastWins, T> local[chains];
        unroll<chains>([&](int c) KERNELS_INLINE {
          local[c].value = band ? leaders[column / kLanes + c].value : load(x + column + c * kLanes, lanes);
          local[c].place = band ? leaders[column / kLanes + c].place : Ints{};
        });
        Ints place = splat(band);
#pragma GCC unroll 1
        for (int32_t row = band; row < end; ++row, place += 1) {
          const T* from = x + row * stride + column;
          unroll<chains>([&](int c) KERNELS_INLINE { local[c].meet(load(from + c * kLanes, lanes), place); });
        }
        unroll<chains>([&](int c) KERNELS_INLINE {
          leaders[column / kLanes + c].value = local[c].value;
          leaders[column / kLanes + c].place = local[c].place;
        });
      };
      int column = 0;
      for (; column + 4 * kLanes <= width; column += 4 * kLanes)
        take(column, std::integral_constant<int, 4>{}, AllLanes{});
      for (; column < width; column += kLanes) take(column, std::integral_constant<int, 1>{}, width - column);
    }
    for (int i = 0; i < width; i += kLanes) store(y + i, leaders[i / kLanes].place, width - i);
  }

  // In each lane, the best value so far and where it stood.
  template <bool LastWins, class T>
  struct Leader {
    Vector<T> value;
    Ints place;

    KERNELS_INLINE void meet(Vector<T> rival, Ints rivals_place) {
      // Places only grow, so a maximum records the latest winner, and is cheaper than a blend.
      place = max(place, replaces<LastWins>(rival, value) & rivals_place);
      value = better(rival, value);
    }
  };

  static constexpr bool kLargest = std::is_same_v<Best, Largest>;

  template <class V>
  static V better(V rival, V best) {
#ifdef KERNELS_AVX2
    return Best{}(rival, best);  // These instructions give the second operand when either is NaN.
#else
    return replaces</*LastWins=*/false>(rival, best) ? rival : best;
#endif
  }

  template <bool LastWins, class V>
  static Ints replaces(V rival, V best) {
    if constexpr (LastWins) return kLargest ? rival >= best : rival <= best;
    return kLargest ? rival > best : rival < best;
  }

  AxisSplit split_;
  bool last_wins_ = false;
};

}  // namespace kernels
