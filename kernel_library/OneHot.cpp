#include "shared/copy.hpp"
#include "shared/parallel.hpp"
#include "shared/tensors.hpp"

namespace kernels {

// An index outside [-depth, depth) switches nothing on.
class OneHot : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    split_ = split_at(op.output(0).shape(), op.attr<int64_t>("axis", -1));
    require(op.input(2).size() == 2, "values needs two elements, for off and on");
  }

  void run(const mkb::Op& op) override {
    with_element_type(op.input(0), [&](auto zero) {
      const auto* indices = input<decltype(zero)>(op, 0);
      with_element_width(op.output(0), [&](auto value) {
        using Value = decltype(value);
        if (split_.inner == 1) return mark_rows<Value>(op, indices);
        if constexpr (kNeon) {
          mark_planes<Value>(op, indices);
        } else {
          compare_planes(op, indices);
        }
      });
    });
  }

 private:
  static constexpr int64_t kStripWidth = 2048;
  static constexpr int64_t kCachedSize = 8192;  // In elements.

  template <class V>
  Ints places_of(V indices) const {
    const Ints whole = __builtin_convertvector(indices, Ints);
    return whole + ((whole < 0) & static_cast<int32_t>(split_.length));
  }

  template <class Value, class T>
  void mark_rows(const mkb::Op& op, const T* indices) const {
    const int64_t depth = split_.length;
    const Value* values = input<Value>(op, 2);
    parallel_items(op, split_.outer, depth, [&, y = output<Value>(op, 0)](int64_t row, int) {
      repeat_value(values, depth, y + row * depth);
      const WideOf<T> index = indices[row];
      const int32_t place = places_of(splat(index))[0];
      if (0 <= place && place < depth) y[row * depth + place] = values[1];
    });
  }

  // NEON's narrow vectors make a comparison for each element dearer than a stray store for each index.
  template <class Value, class T>
  void mark_planes(const mkb::Op& op, const T* indices) const {
    const int64_t depth = split_.length, inner = split_.inner;
    const int64_t strip = std::max<int64_t>(kCachedSize / std::max<int64_t>(depth, 1) / 64, 1) * 64;
    parallel_strips(op, split_, strip, 1, [&](int64_t outer, int64_t column, int64_t width) {
      const Value *off = input<Value>(op, 2), on = off[1];
      Value* y = output<Value>(op, 0) + outer * depth * inner + column;
      for (int64_t place = 0; place < depth; ++place) repeat_value(off, width, y + place * inner);
      for_each_vector(width, [&](int64_t i, auto lanes) KERNELS_INLINE {
        const Ints places = places_of(load_as<WideOf<T>>(indices + outer * inner + column + i, lanes));
        for (int lane = 0; lane < lanes; ++lane) {
          if (static_cast<uint32_t>(places[lane]) < depth) y[places[lane] * inner + i + lane] = on;
        }
      });
    });
  }

  template <class T>
  void compare_planes(const mkb::Op& op, const T* indices) const {
    const int64_t depth = split_.length, inner = split_.inner;
    parallel_strips(op, split_, kStripWidth, 1, [&](int64_t outer, int64_t column, int64_t width) {
      const Floats off = repeat(input<float>(op, 2)), on = repeat(input<float>(op, 2) + 1);
      int32_t places[kStripWidth];
      for (int i = 0; i < width; i += kLanes) {
        store(places + i, places_of(load(indices + outer * inner + column + i, int(width - i))));
      }
      for (int32_t place = 0; place < depth; ++place) {
        float* y = output<float>(op, 0) + (outer * depth + place) * inner + column;
        for_each_vector(width,
                        [&](int64_t i, auto lanes) { store(y + i, load(places + i) == place ? on : off, lanes); });
      }
    });
  }

  AxisSplit split_;
};

}  // namespace kernels

MKB_KERNEL(kernels::OneHot)
