// LayerNorm and RMSNorm over rows, with the residual that usually comes before them.
#pragma once

#include "../shared/moments.hpp"
#include "../shared/parallel.hpp"

namespace kernels::layers {

// y = normalise(x + residual) * gain + bias. Each stride leads from one row to the next. y and `sum` may each be x or
// the residual.
struct NormOperands {
  const Real* x = nullptr;
  int64_t x_stride = 0;
  Real* y = nullptr;
  int64_t y_stride = 0;
  const Real *gain = nullptr, *bias = nullptr;  // One row each. Either may be absent.
  const Real* residual = nullptr;               // May be absent.
  int64_t residual_stride = 0;
  Real* sum = nullptr;  // Receives x + residual. May be absent, and must be if the residual is.
  int64_t sum_stride = 0;
};

class Norm {
 public:
  enum Kind { Layer, Rms };

  Norm() = default;

  Norm(const mkb::Op&, Kind kind, int64_t rows, int64_t length, float epsilon)
      : kind_(kind), rows_(length > 0 ? rows : 0), length_(length), epsilon_(epsilon) {}

  int64_t scratch() const { return 0; }

  __attribute__((noinline)) void run(const mkb::Op& op, const NormOperands& operands,
                                     Real* /*scratch*/ = nullptr) const {
    parallel_ranges(op, rows_, 2 * length_, [&](int64_t begin, int64_t end, int) {
      Row next = measure(operands, begin);
      for (int64_t row = begin; row < end; ++row) {
        const Row current = next;
        // The next row is summed while this one waits for its square root.
        if (row + 1 < end) next = measure(operands, row + 1);
        Real* y = operands.y + row * operands.y_stride;
        if (kHalfPrecision && !current.suits_halves) {
          normalise<float>(current, operands.gain, operands.bias, y, length_);
        } else {
          normalise<Real>(current, operands.gain, operands.bias, y, length_);
        }
      }
    });
  }

 private:
  struct Row {
    const Real* x;
    float mean, factor;
    bool suits_halves;
  };

  __attribute__((noinline)) Row measure(const NormOperands& o, int64_t row) const {
    const Real* x = o.x + row * o.x_stride;
    if (o.residual) {
      const Real* residual = o.residual + row * o.residual_stride;
      Real* sum = o.sum ? o.sum + row * o.sum_stride : o.y + row * o.y_stride;
      for_each_vector<Real>(length_, [=](int64_t i, auto lanes) KERNELS_INLINE {
        store(sum + i, load(x + i, lanes) + load(residual + i, lanes), lanes);
      });
      x = sum;
    }
    const Moments found = kind_ == Layer ? moments(x, length_) : mean_square(x, length_);
    return {x, found.mean, found.inverse_deviation(epsilon_), found.suits_halves};
  }

  // As a variance about zero.
  static Moments mean_square(const Real* x, int64_t length) {
    const auto square = [](auto value) KERNELS_INLINE { return value * value; };
    const float mean =
        sum_of(length, [=](int64_t i, auto lanes) KERNELS_INLINE { return square(load(x + i, lanes)); }) / length;
    // A half's square overflows above 256, and loses digits below 2^-7.
    if (!kHalfPrecision || (0x1p-10f < mean && mean < kInfinity)) return {0, mean, kHalfPrecision};
    return {0, fold_row(x, length, Floats{}, Sum{}, square)[0] / length};
  }

  template <class Lane>
  static void normalise(const Row& row, const Real* gain, const Real* bias, Real* y, int64_t length) {
    const Vector<Lane> mean = splat<Lane>(row.mean), factor = splat<Lane>(row.factor);
    for_each_vector<Lane>(length, [=, x = row.x](int64_t i, auto lanes) KERNELS_INLINE {
      Vector<Lane> value = (load_as<Lane>(x + i, lanes) - mean) * factor;
      if (gain && bias) {
        value = mul_add(value, load_as<Lane>(gain + i, lanes), load_as<Lane>(bias + i, lanes));
      } else if (gain) {
        value *= load_as<Lane>(gain + i, lanes);
      } else if (bias) {
        value += load_as<Lane>(bias + i, lanes);
      }
      store_as(y + i, value, lanes);
    });
  }

  Kind kind_ = Layer;
  int64_t rows_ = 0, length_ = 0;
  float epsilon_ = 0;
};

}  // namespace kernels::layers
