#include "shared/copy.hpp"
#include "shared/parallel.hpp"
#include "shared/tensors.hpp"

namespace kernels {

struct Trilu : mkb::Kernel {
  void run(const mkb::Op& op) override {
    with_element_width(op.input(0), [&](auto zero) { keep_triangle<decltype(zero)>(op); });
  }

  template <class T>
  static void keep_triangle(const mkb::Op& op) {
    const Shape& shape = op.input(0).shape();
    require(shape.size() >= 2, "the input needs at least two axes");
    const int64_t rows = shape.end()[-2], columns = shape.back();
    const int64_t diagonal = op.has_input(1) ? *input<int32_t>(op, 1) : 0;
    const bool upper = flag(op, "upper", true);
    parallel_ranges(op, volume(shape, 0, shape.size() - 1), columns, [&](int64_t begin, int64_t end, int) {
      static constexpr T kZero = 0;
      const T* x = input<T>(op, 0) + begin * columns;
      T* y = output<T>(op, 0) + begin * columns;
      for (int64_t i = begin, row = begin % rows; i < end; ++i, x += columns, y += columns) {
        const int64_t cut = std::clamp<int64_t>(row + diagonal + !upper, 0, columns);
        if (upper) {
          repeat_value(&kZero, cut, y);
          stream_row(x + cut, columns - cut, y + cut);
        } else {
          stream_row(x, cut, y);
          repeat_value(&kZero, columns - cut, y + cut);
        }
        if (++row == rows) row = 0;
      }
    });
  }
};

}  // namespace kernels

MKB_KERNEL(kernels::Trilu)
