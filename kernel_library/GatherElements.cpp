#include "shared/element_indices.hpp"
#include "shared/parallel.hpp"
#include "shared/simd.hpp"
#include "shared/tensors.hpp"

namespace kernels {

class GatherElements : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    indices_ = ElementIndices(op);
    failed_.assign(op.threads(), false);
  }

  void run(const mkb::Op& op) override {
    with_element_width(op.input(0), [&](auto zero) {
      parallel_ranges(op, op.output(0).size(), 4, [&](int64_t begin, int64_t end, int worker) {
        failed_[worker] = !gather_range<decltype(zero)>(op, begin, end);
      });
    });
    for (int failed : failed_) require(!failed, "an index is outside the axis");
  }

 private:
  // Returns whether all the indices were valid.
  template <class T>
  bool gather_range(const mkb::Op& op, int64_t begin, int64_t end) const {
    using Unsigned = Vector<uint32_t>;
    const T* data = input<T>(op, 0);
    const int32_t* indices = input<int32_t>(op, 1);
    T* y = output<T>(op, 0);
    const int32_t extent = indices_.extent, axis_stride = indices_.axis_stride, step = indices_.walk.row().strides[0];
    const Unsigned last = splat<uint32_t>(extent - 1);
    const Ints lane_offsets = lane_numbers() * step;
    Unsigned highest{};
    indices_.walk.for_each_row(begin, end, [&](int64_t position, Walk<1>::Offsets at, int64_t count) {
      for_each_vector(count, [&](int64_t i, auto lanes) KERNELS_INLINE {
        const Ints given = load(indices + position + i, lanes);
        // Seen as unsigned, an index that is still negative is too high, so one bound checks both ends.
        const Unsigned index = (Unsigned)(given + ((given < 0) & extent));
        highest = index > highest ? index : highest;
        const Ints offsets = (Ints)(index < last ? index : last) * axis_stride + lane_offsets;
        move(data + at[0] + i * step, pad_lanes(offsets, lanes, Ints{}), y + position + i, lanes);
      });
    });
    return !any(highest > last);
  }

  template <class T, class Lanes>
  KERNELS_INLINE static void move(const T* data, Ints offsets, T* y, Lanes lanes) {
    if constexpr (std::is_same_v<T, float>) {
      store(y, gather(data, offsets), lanes);
    } else {
      for (int lane = 0; lane < lanes; ++lane) y[lane] = data[offsets[lane]];
    }
  }

  ElementIndices indices_;
  std::vector<int> failed_;  // One for each worker, since a worker must not throw.
};

}  // namespace kernels

MKB_KERNEL(kernels::GatherElements)
