#include "shared/copy.hpp"
#include "shared/element_indices.hpp"
#include "shared/parallel.hpp"
#include "shared/tensors.hpp"

namespace kernels {

class ScatterElements : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    require(op.input(1).shape() == op.input(2).shape(), "indices and updates need the same shape");
    indices_ = ElementIndices(op);
    merge_ = choice<Merge>(op, "reduction", {"none", "add", "mul", "max", "min"});
    // ONNX Runtime adds booleans as `or`.
    if (merge_ == Merge::kAdd && op.input(0).dtype() == mkb::DType::Bool) merge_ = Merge::kMax;
    const bool rounds = merge_ == Merge::kAdd || merge_ == Merge::kMultiply;
    if (kHalfPrecision && rounds && holds_floats(op.input(0))) totals_ = Scratch(1, op.input(0).size());
  }

  void run(const mkb::Op& op) override {
    check_indices(input<int32_t>(op, 1), op.input(1).size());
    with_element_type(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      if constexpr (sizeof(T) == 2) {
        if (float* totals = totals_[0]) {
          copy(op, input(op, 0), totals);
          scatter_all(op, input(op, 2), totals);
          return copy(op, totals, output(op, 0));
        }
      }
      using Moved = std::conditional_t<sizeof(T) == 2, T, float>;
      copy(op, input<Moved>(op, 0), output<Moved>(op, 0));
      scatter_all(op, input<T>(op, 2), output<T>(op, 0));
    });
  }

 private:
  enum class Merge { kNone, kAdd, kMultiply, kMax, kMin };

  void check_indices(const int32_t* indices, int64_t count) const {
    uint32_t highest = 0;  // Moved up by the extent and seen as unsigned, an index that is too low is too high.
    for (int64_t i = 0; i < count; ++i) highest = std::max(highest, uint32_t(indices[i]) + indices_.extent);
    require(count == 0 || highest < 2u * indices_.extent, "an index is outside the axis");
  }

  template <class From, class To>
  static void copy(const mkb::Op& op, const From* from, To* to) {
    parallel_spans(op, op.output(0).size(), 1, [&](int64_t begin, int64_t end) {
      if constexpr (std::is_same_v<From, To>) {
        stream_row(from + begin, end - begin, to + begin);
      } else {
        convert_row(from + begin, end - begin, to + begin);
      }
    });
  }

  template <class Update, class T>
  void scatter_all(const mkb::Op& op, const Update* updates, T* y) const {
    if (op.input(1).size() == 0) return;
    const int64_t slice = op.input(1).size() / indices_.slices;
    parallel_ranges(op, indices_.slices, 4 * slice,
                    [&](int64_t begin, int64_t end, int) { scatter(op, updates, y, begin * slice, end * slice); });
  }

  template <class Update, class T>
  void scatter(const mkb::Op& op, const Update* updates, T* y, int64_t begin, int64_t end) const {
    const auto with = [&](auto merge) { scatter(op, updates, y, begin, end, merge); };
    switch (merge_) {
      case Merge::kNone:
        return with([](T, T update) { return update; });
      case Merge::kAdd:
        return with([](T old, T update) { return old + update; });
      case Merge::kMultiply:
        return with([](T old, T update) { return old * update; });
      case Merge::kMax:
        return with([](T old, T update) { return std::max(old, update); });
      case Merge::kMin:
        return with([](T old, T update) { return std::min(old, update); });
    }
  }

  // Two lanes might name one place, so only the offsets are worked out in vectors.
  template <class Update, class T, class Fn>
  void scatter(const mkb::Op& op, const Update* updates, T* y, int64_t begin, int64_t end, Fn merge) const {
    int32_t offsets[kBatch + kLanes];
    for (int64_t first = begin; first < end; first += kBatch) {
      const int64_t count = std::min(kBatch, end - first);
      find_offsets(input<int32_t>(op, 1), first, first + count, offsets);
      int64_t i = 0;
      for (; i + kAtOnce <= count; i += kAtOnce) {
        // With the addresses known early, no load has to wait to learn whether a store before it is to the same place.
        T* places[kAtOnce];
        unroll<kAtOnce>([&](int j) KERNELS_INLINE { places[j] = y + offsets[i + j]; });
        unroll<kAtOnce>([&](int j) KERNELS_INLINE { *places[j] = merge(*places[j], updates[first + i + j]); });
      }
#pragma GCC unroll 1
      for (; i < count; ++i) y[offsets[i]] = merge(y[offsets[i]], updates[first + i]);
    }
  }

  __attribute__((noinline)) void find_offsets(const int32_t* indices, int64_t begin, int64_t end,
                                              int32_t* offsets) const {
    const int32_t extent = indices_.extent, axis_stride = indices_.axis_stride, step = indices_.walk.row().strides[0];
    indices_.walk.for_each_row(begin, end, [=](int64_t position, Walk<1>::Offsets at, int64_t count) {
      Ints origins = lane_numbers() * step + static_cast<int32_t>(at[0]);
      for_each_vector(count, [&](int64_t i, auto lanes) KERNELS_INLINE {
        const Ints given = load(indices + position + i, lanes);
        store(offsets + position - begin + i, (given + ((given < 0) & extent)) * axis_stride + origins);
        origins += kLanes * step;
      });
    });
  }

  static constexpr int64_t kBatch = 1024, kAtOnce = 8;

  ElementIndices indices_;
  Merge merge_ = Merge::kNone;
  Scratch totals_;  // At fp16, since any number of updates may meet in one place, and each would round.
};

}  // namespace kernels

MKB_KERNEL(kernels::ScatterElements)
