#include "shared/copy.hpp"
#include "shared/parallel.hpp"
#include "shared/slice_indices.hpp"

namespace kernels {

class GatherNd : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override { indices_ = SliceIndices(op, op.attr<int64_t>("batch_dims", 0)); }

  void run(const mkb::Op& op) override {
    const Shape& offsets = indices_.offsets(op);
    const int64_t size = indices_.slice_size();
    with_element_width(op.input(0), [&](auto zero) {
      const auto* data = input<decltype(zero)>(op, 0);
      auto* y = output<decltype(zero)>(op, 0);
      parallel_items(op, offsets.size(), size + 1,
                     [&](int64_t i, int) { stream_row(data + offsets[i], size, y + i * size); });
    });
  }

 private:
  SliceIndices indices_;
};

}  // namespace kernels

MKB_KERNEL(kernels::GatherNd)
