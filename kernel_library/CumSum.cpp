#include "shared/parallel.hpp"
#include "shared/simd.hpp"
#include "shared/tensors.hpp"

namespace kernels {

class CumSum : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    exclusive_ = flag(op, "exclusive");
    reverse_ = flag(op, "reverse");
  }

  void run(const mkb::Op& op) override {
    const AxisSplit split = split_at(op.input(0).shape(), *input<int32_t>(op, 1));
    if (op.output(0).size() == 0) return;
    with_element_type(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      parallel_strips(op, split, kStripWidth, 2, [&](int64_t outer, int64_t column, int64_t width) {
        const int64_t first = (outer * split.length + (reverse_ ? split.length - 1 : 0)) * split.inner + column;
        const int64_t step = reverse_ ? -split.inner : split.inner;
        T* y = output<T>(op, 0) + first;
        // An exclusive sum is an inclusive one that is written one place later.
        if (exclusive_) std::fill_n(y, width, zero);
        accumulate(input<T>(op, 0) + first, split.length - exclusive_, step, width, exclusive_ ? y + step : y);
      });
    });
  }

 private:
  static constexpr int64_t kStripWidth = 1024;

  // Each column is summed in its own order, as a plain loop would, so that long sums round as the reference's do.
  template <class T>
  static void accumulate(const T* x, int64_t rows, int64_t step, int64_t width, T* y) {
    if (rows == 0) return;
    if (!kNeon && 2 < width && width < kLanes) {  // x86 has masked loads and stores.
      Vector<WideOf<T>> total{};
      for (int64_t row = 0, at = 0; row < rows; ++row, at += step) {
        store_as(y + at, total += load_as<WideOf<T>>(x + at, static_cast<int>(width)), static_cast<int>(width));
      }
    } else if (width < kLanes) {
      for (int64_t column = 0; column < width; ++column) {
        WideOf<T> total = 0;
        for (int64_t row = 0; row < rows; ++row) y[row * step + column] = total += x[row * step + column];
      }
    } else if (width <= 2 * kLanes) {
      down_registers<2>(x, rows, step, width, y);
    } else if (width <= 4 * kLanes) {
      down_registers<4>(x, rows, step, width, y);
    } else if constexpr (sizeof(T) == 2) {  // The results are too coarse to go on from.
      float totals[kStripWidth] = {};
      for (int64_t row = 0; row < rows; ++row) {
        for_each_vector(width, [&, at = row * step](int64_t i, auto lanes) {
          const Floats total = load(totals + i) + load_floats(x + at + i, lanes);
          store(totals + i, total);
          store_floats(y + at + i, total, lanes);
        });
      }
    } else {
      std::copy_n(x, width, y);
      for (int64_t row = 1; row < rows; ++row) {
        for_each_vector(width, [=, at = row * step](int64_t i, auto lanes) {
          store(y + at + i, load(y + at - step + i, lanes) + load(x + at + i, lanes), lanes);
        });
      }
    }
  }

  // A narrow row could not be read back until its stores had settled, so the totals stay in vectors that overlap.
  template <int Vectors, class T>
  static void down_registers(const T* x, int64_t rows, int64_t step, int64_t width, T* y) {
    Vector<WideOf<T>> totals[Vectors] = {};
    for (int64_t row = 0; row < rows; ++row) {
      unroll<Vectors>([&](int v) KERNELS_INLINE {
        const int64_t at = row * step + std::min<int64_t>(v * kLanes, width - kLanes);
        store_as(y + at, totals[v] += load_as<WideOf<T>>(x + at));
      });
    }
  }

  bool exclusive_ = false, reverse_ = false;
};

}  // namespace kernels

MKB_KERNEL(kernels::CumSum)
