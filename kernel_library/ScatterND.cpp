#include "shared/elementwise.hpp"
#include "shared/slice_indices.hpp"

namespace kernels {

class ScatterNd : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    indices_ = SliceIndices(op, /*batch_axes=*/0);
    reduction_ = choice<Reduction>(op, "reduction", {"none", "add", "mul", "max", "min"});
  }

  void run(const mkb::Op& op) override {
    with_element_type(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      map_elements<T>(op, 1, [](auto x) { return x; });
      const T* update = input<T>(op, 2);
      const int64_t size = indices_.slice_size();
      for (const int64_t offset : indices_.offsets(op)) {  // On one thread, as two indices may name the same slice.
        T* y = output<T>(op, 0) + offset;
        for_each_vector<T>(size, [&](int64_t i, auto lanes) {
          store(y + i, combine(load(y + i, lanes), load(update + i, lanes)), lanes);
        });
        update += size;
      }
    });
  }

 private:
  enum Reduction { kNone, kAdd, kMultiply, kGreatest, kLeast };

  template <class V>
  V combine(V old, V update) const {
    switch (reduction_) {
      case kAdd:
        return old + update;
      case kMultiply:
        return old * update;
      case kGreatest:
        return maximum(old, update);
      case kLeast:
        return minimum(old, update);
      default:
        return update;
    }
  }

  SliceIndices indices_;
  Reduction reduction_ = kNone;
};

}  // namespace kernels

MKB_KERNEL(kernels::ScatterNd)
