// A fully connected layer: the product of rows with packed weights, cut into blocks for the caches and the threads.
#pragma once

#include "../shared/offsets.hpp"
#include "../shared/parallel.hpp"
#include "product.hpp"

namespace kernels::layers {

class Linear {
 public:
  Linear() = default;

  // The weights must outlive the layer. PackedWeights can be passed as they are.
  KERNELS_SETUP Linear(const mkb::Op& op, const PackedMatrix& weights, int64_t rows) : weights_(weights), rows_(rows) {
    const int64_t panels = weights.panels(), depth = std::max<int64_t>(weights.depth, 1);
    workers_ = worker_count(op, divide_up(rows, kBandRows) * panels, kBandRows * kPanelColumns * (1 + depth / 8));
    // Rows stay in the cache of the thread that made them. But a thread that takes rows reads all of the weights.
    splits_rows_ = rows >= workers_ * (panels < 4 * workers_ ? 1 : kFewestRows);
    most_rows_ = std::max(kLeftBlock / depth, kFewestRows);
    most_panels_ = std::max<int64_t>(kRightBlock / (depth * kPanelColumns), 1);
  }

  int64_t scratch() const { return 0; }

  // y = epilogue(x * weights + bias), where each stride leads from one row to the next. y must not overlap x.
  __attribute__((noinline)) void run(const mkb::Op& op, const Real* x, int64_t x_stride, Real* y, int64_t y_stride,
                                     const Epilogue& epilogue = {}, Real* /*scratch*/ = nullptr) const {
    RowProduct product;
    product.left = x, product.left_stride = x_stride, product.right = weights_;
    product.result = y, product.result_stride = y_stride, product.epilogue = epilogue;
    op.parallel_for(workers_, [&](int64_t worker) {
      const int64_t all = splits_rows_ ? rows_ : weights_.panels();
      const int64_t begin = all * worker / workers_, end = all * (worker + 1) / workers_;
      splits_rows_ ? run_part(product, begin, end, 0, weights_.panels()) : run_part(product, 0, rows_, begin, end);
    });
  }

 private:
  // The elements in a block of each operand. The rows stay in the second-level cache, and the weights in the first.
  static constexpr int64_t kLeftBlock = (kNeon ? 256 : 400) * 1024 / sizeof(Real),
                           kRightBlock = 32 * 1024 / sizeof(Real);
  static constexpr int64_t kFewestRows = 12 * kBandRows;  // That are worth a pass over the weights.

  __attribute__((noinline)) void run_part(RowProduct product, int64_t row, int64_t row_end, int64_t first_panel,
                                          int64_t panel_end) const {
    const int64_t rows = even_part(divide_up(row_end - row, kBandRows), most_rows_ / kBandRows) * kBandRows;
    const int64_t panels = even_part(panel_end - first_panel, most_panels_);
    for (; row < row_end; row += rows) {
      for (int64_t panel = first_panel; panel < panel_end; panel += panels) {
        const int64_t end = std::min(panel + panels, panel_end), next = end < panel_end ? end : first_panel;
        product.upcoming = weights_.panel(next);
        product.upcoming_size = weights_.depth * kPanelColumns * std::min(panels, panel_end - next);
        multiply(product, row, std::min(row + rows, row_end), panel, end);
      }
    }
  }

  PackedMatrix weights_;
  int64_t rows_ = 0, most_rows_ = 0, most_panels_ = 0;
  int workers_ = 0;
  bool splits_rows_ = false;
};

}  // namespace kernels::layers
