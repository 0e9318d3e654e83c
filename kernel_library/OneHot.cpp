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
        split_.inner == 1 ? mark_rows<Value>(op, indices) : compare_planes<Value>(op, indices);
      });
    });
  }

 private:
  static constexpr int64_t kStripWidth = 2048;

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

  template <class Value, class T>
  void compare_planes(const mkb::Op& op, const T* indices) const {
    const int64_t depth = split_.length, inner = split_.inner;
    parallel_strips(op, split_, kStripWidth, 1, [&](int64_t outer, int64_t column, int64_t width) {
      const Vector<Value> off = repeat(input<Value>(op, 2)), on = repeat(input<Value>(op, 2) + 1);
      int32_t places[kStripWidth];
      for (int i = 0; i < round_up(width, kLanesOf<Value>); i += kLanes) {
        store(places + i, places_of(load_as<WideOf<T>>(indices + outer * inner + column + i, int(width - i))));
      }
      for (int32_t place = 0; place < depth; ++place) {
        Value* y = output<Value>(op, 0) + (outer * depth + place) * inner + column;
        write_row(y, width, [=, &places](int64_t i, auto) {
          return select(matches(load_lanes<kLanesOf<Value>>(places + i, AllLanes{}), place), on, off);
        });
      }
    });
  }

  AxisSplit split_;
};

}  // namespace kernels

MKB_KERNEL(kernels::OneHot)
