#include "shared/parallel.hpp"
#include "shared/simd.hpp"
#include "shared/tensors.hpp"

namespace kernels {

// Matrices of order 2 and 3 are expanded by cofactors, one in each lane. Larger ones are eliminated.
class Det : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const Shape& x = op.input(0).shape();
    require(x.size() >= 2 && x.back() == x[x.size() - 2], "X must be a batch of square matrices");
    order_ = x.back();
    copies_.resize(op.threads() * order_ * order_);
  }

  void run(const mkb::Op& op) override {
    const int64_t size = order_ * order_;
    parallel_ranges(op, op.output(0).size(), order_ <= 3 ? size : size * order_,
                    [&](int64_t begin, int64_t end, int worker) {
                      const Real* x = input(op, 0) + begin * size;
                      Real* y = output(op, 0) + begin;
                      if (order_ == 2) return expand<2>(x, end - begin, y);
                      if (order_ == 3) return expand<3>(x, end - begin, y);
                      for (int64_t i = 0; i < end - begin; ++i)
                        y[i] = eliminate(x + i * size, copies_.data() + worker * size);
                    });
  }

 private:
  template <int Order>
  static void expand(const Real* x, int64_t count, Real* y) {
    for_each_vector(count, [=](int64_t i, auto lanes) KERNELS_INLINE {
      // Four neighbouring elements of each matrix. Spare lanes repeat the last matrix.
      const auto elements = [=](int first) KERNELS_INLINE {
        return load_columns([=](int lane) { return x + (i + std::min<int>(lane, lanes - 1)) * Order * Order + first; });
      };
      const Columns a = elements(0);
      if constexpr (Order == 2) {
        store_floats(y + i, a[0] * a[3] - a[1] * a[2], lanes);
      } else {
        const Columns b = elements(4);
        const Floats last = elements(5)[3];
        const Floats minors[] = {b[0] * last - b[1] * b[3], a[3] * last - b[1] * b[2], a[3] * b[3] - b[0] * b[2]};
        store_floats(y + i, a[0] * minors[0] - a[1] * minors[1] + a[2] * minors[2], lanes);
      }
    });
  }

  // Gaussian elimination with partial pivoting. Doubles keep a long product of pivots from overflowing on the way.
  float eliminate(const Real* x, double* m) const {
    const int64_t n = order_;
    std::copy_n(x, n * n, m);
    double product = 1;
    for (int64_t k = 0; k < n; ++k) {
      double *top = m + k * n, *pivot = top;
      for (double* row = top + n; row < m + n * n; row += n)
        pivot = std::abs(row[k]) > std::abs(pivot[k]) ? row : pivot;
      if (pivot != top) std::swap_ranges(top + k, top + n, pivot + k), product = -product;
      product *= top[k];
      if (top[k] == 0) continue;
      for (double* row = top + n; row < m + n * n; row += n) {
        const double factor = row[k] / top[k];
        for (int64_t j = k + 1; j < n; ++j) row[j] -= factor * top[j];
      }
    }
    return product;
  }

  int64_t order_ = 0;
  std::vector<double> copies_;  // A matrix for each worker.
};

}  // namespace kernels

MKB_KERNEL(kernels::Det)
