#include "shared/copy.hpp"
#include "shared/parallel.hpp"
#include "shared/tensors.hpp"

namespace kernels {

class Gather : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    split_ = split_at(op.input(0).shape(), op.attr<int64_t>("axis", 0));
    places_.resize(op.input(1).size());
  }

  void run(const mkb::Op& op) override {
    resolve(input<int32_t>(op, 1));
    const int64_t count = places_.size(), inner = split_.inner;
    parallel_ranges(op, split_.outer * count, inner + 1, [&](int64_t begin, int64_t end, int) {
      for (int64_t outer = begin / count; outer * count < end; ++outer) {
        const int64_t first = std::max<int64_t>(begin - outer * count, 0), last = std::min(end - outer * count, count);
        with_element_width(op.input(0), [&](auto zero) {
          using T = decltype(zero);
          copy_rows(input<T>(op, 0) + outer * split_.length * inner, first, last,
                    output<T>(op, 0) + outer * count * inner);
        });
      }
    });
  }

 private:
  void resolve(const int32_t* indices) {
    const uint32_t length = split_.length;
    uint32_t highest = 0;  // Seen as unsigned, an index that is still negative is too high.
    for (size_t i = 0; i < places_.size(); ++i) {
      places_[i] = indices[i] + (indices[i] < 0 ? length : 0);
      highest = std::max(highest, places_[i]);
    }
    require(places_.empty() || highest < length, "an index is outside the axis");
  }

  template <class T>
  void copy_rows(const T* table, int64_t first, int64_t last, T* y) const {
    const int64_t inner = split_.inner;
    const uint32_t* places = places_.data();
    if (inner == 1) {
      for (int64_t i = first; i < last; ++i) y[i] = table[places[i]];
      return;
    }
    // The processor cannot guess where a row starts, though it follows a long one by itself.
    constexpr int64_t kAhead = 2, kHead = 8 * kCacheLineOf<T>;
    for (int64_t i = first; i < last; ++i) {
      const T* coming = table + places[std::min(i + kAhead, last - 1)] * inner;
      for (int64_t at = 0; at < std::min(inner, kHead); at += kCacheLineOf<T>) __builtin_prefetch(coming + at);
      stream_row(table + places[i] * inner, inner, y + i * inner);
    }
  }

  AxisSplit split_;
  std::vector<uint32_t> places_;
};

}  // namespace kernels

MKB_KERNEL(kernels::Gather)
