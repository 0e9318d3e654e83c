#include "shared/fold.hpp"
#include "shared/parallel.hpp"
#include "shared/tensors.hpp"

namespace kernels {

// Each line becomes integer keys, of which the larger is the better. A cheap bound leaves few more than k candidates,
// and only those are put in order. Among equal values the earlier comes first.
class TopK : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    const int64_t axis = op.attr<int64_t>("axis", -1);
    split_ = split_at(op.input(0).shape(), axis);
    k_ = split_at(op.output(0).shape(), axis).length;
    flip_ = flag(op, "largest", true) ? 0 : -1;
    keys_ = Scratch(op.threads(), split_.length + kLanes);
    places_ = Scratch(op.threads(), split_.length + kLanes);
    order_ = Scratch(op.threads(), split_.length + kLanes);
  }

  void run(const mkb::Op& op) override {
    if (k_ == 0) return;
    with_element_width(op.input(0), [&](auto zero) { find<BitsOf<decltype(zero)>>(op); });
  }

 private:
  static constexpr int kFewCandidates = 128 * kLanes;

  template <class Bits>
  void find(const mkb::Op& op) const {
    const int64_t length = split_.length, inner = split_.inner;
    const bool floats = holds_floats(op.input(0));
    parallel_items(op, split_.outer * inner, 4 * length, [&](int64_t line, int worker) {
      const auto integers = [worker](const Scratch& scratch) { return reinterpret_cast<int32_t*>(scratch[worker]); };
      int32_t *keys = integers(keys_), *places = integers(places_), *order = integers(order_);
      const Bits* x = input<Bits>(op, 0) + line / inner * length * inner + line % inner;
      make_keys(x, floats, keys);
      const int count = keep_candidates(keys, lower_bound(keys, order), places);
      count <= kFewCandidates ? order_by_counting(keys, count, order) : order_by_heap(keys, count, order);
      const int64_t first = line / inner * k_ * inner + line % inner;
      Bits* values = output<Bits>(op, 0) + first;
      int32_t* indices = output<int32_t>(op, 1) + first;
      for (int64_t i = 0; i < k_; ++i) {
        indices[i * inner] = places[order[i]];
        values[i * inner] = x[places[order[i]] * inner];
      }
    });
  }

  // The last vector is filled up with the lowest key.
  template <class Bits>
  void make_keys(const Bits* line, bool floats, int32_t* keys) const {
    // A half moves to the upper bits, where it has a float's sign and order.
    constexpr int32_t kShift = 32 - 8 * sizeof(Bits), kScale = 1 << kShift;
    const int32_t* x = reinterpret_cast<const int32_t*>(line);
    if (const int64_t length = split_.length, inner = split_.inner; inner != 1 || kScale != 1) {
      for (int64_t i = 0; i < length; ++i) keys[i] = line[i * inner] * kScale;
      x = keys;
    }
    for_each_vector(split_.length, [=, flip = flip_](int64_t i, auto lanes) {
      const Ints bits = load(x + i, lanes);
      // A float is a sign and a size, and this makes both zeros the same key.
      const Ints key = floats ? ((bits & INT32_MAX) ^ (bits >> 31)) - (bits >> 31) : bits;
      store(keys + i, pad_lanes((key >> kShift) ^ flip, lanes, splat(INT32_MIN)));
    });
  }

  // A key that at least k reach. It is sought among the maxima of a few times k groups, by halving the range.
  int32_t lower_bound(const int32_t* keys, int32_t* maxima) const {
    const int64_t padded = round_up(split_.length, kLanes), groups = std::min(round_up(4 * k_, kLanes), padded);
    const int64_t rows = padded / groups, rest = padded % groups;
    fold_columns(keys, rows, groups, groups, INT32_MIN, Largest{}, maxima);
    for (int64_t i = 0; i < rest; i += kLanes) store(maxima + i, max(load(maxima + i), load(keys + rows * groups + i)));
    int64_t low = fold_row(maxima, groups, splat(INT32_MAX), Smallest{})[0];
    int64_t high = fold_row(maxima, groups, splat(INT32_MIN), Largest{})[0];
    while (low < high) {
      const int64_t middle = low + (high - low + 1) / 2, reach = count_above(maxima, groups, middle - 1);
      if (k_ <= reach && reach <= k_ + k_ / 16 + 2) return middle;
      reach < k_ ? high = middle - 1 : low = middle;
    }
    return low;
  }

  __attribute__((noinline)) static int count_above(const int32_t* keys, int64_t count, int32_t bound) {
    return -fold_row(keys, count, Ints{}, Sum{}, [bound](Ints key) { return key > bound; })[0];
  }

  // Moves the keys that reach the bound to the front, notes where they stood, and counts them.
  int keep_candidates(int32_t* keys, int32_t bound, int32_t* places) const {
    // One word of bits serves several vectors, since a branch on each vector would often be guessed wrong.
    int count = 0;
    for (int32_t first = 0; first < split_.length; first += 32) {
      const int size = std::min<int64_t>(32, split_.length - first);
      uint32_t below = 0;
      for (int i = 0; i < size; i += kLanes) below |= lane_bits(load(keys + first + i) < bound) << i;
      for (uint32_t found = ~below & (~0u >> (32 - size)); found != 0; found &= found - 1) {
        places[count] = first + __builtin_ctz(found);
        keys[count] = keys[places[count]];
        ++count;
      }
    }
    return count;
  }

  // A candidate's rank is the number that beat it. That is quadratic, but it has no branch to guess.
  static void order_by_counting(const int32_t* keys, int count, int32_t* order) {
    constexpr int kChains = 4;
    for (int first = 0; first < count; first += kChains * kLanes) {
      const int end = std::min(first + kChains * kLanes, count);
      Ints own[kChains], ranks[kChains];
      unroll<kChains>([&](int c) KERNELS_INLINE {
        own[c] = load(keys + std::min(first + c * kLanes, count), count - first - c * kLanes);
        ranks[c] = splat(first);
      });
      const auto meet = [&](int begin, int stop, auto change) KERNELS_INLINE {
        for (int i = begin; i < stop; ++i) unroll<kChains>([&](int c) KERNELS_INLINE { ranks[c] += change(i, c); });
      };
      // An earlier candidate wins unless it is smaller, and a later one only if it is larger.
      meet(0, first, [&](int i, int c) { return own[c] > keys[i]; });
      meet(first, end, [&](int i, int c) {
        return -((keys[i] > own[c]) | ((keys[i] == own[c]) & (lane_numbers() + (first + c * kLanes) > i)));
      });
      meet(end, count, [&](int i, int c) { return -(keys[i] > own[c]); });
      int32_t found[kChains * kLanes];
      unroll<kChains>([&](int c) KERNELS_INLINE { store(found + c * kLanes, ranks[c]); });
      for (int i = first; i < end; ++i) order[found[i - first]] = i;
    }
  }

  void order_by_heap(const int32_t* keys, int count, int32_t* order) const {
    std::iota(order, order + count, 0);
    std::partial_sort(order, order + k_, order + count,
                      [keys](int32_t a, int32_t b) { return keys[a] != keys[b] ? keys[a] > keys[b] : a < b; });
  }

  AxisSplit split_;
  int64_t k_ = 0;
  int32_t flip_ = 0;
  Scratch keys_, places_, order_;
};

}  // namespace kernels

MKB_KERNEL(kernels::TopK)
