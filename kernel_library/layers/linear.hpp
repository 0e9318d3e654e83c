// A fully connected layer: the product of rows with packed weights, cut into blocks for the caches and the threads.
#pragma once

#include "../shared/offsets.hpp"
#include "../shared/parallel.hpp"
#include "strassen.hpp"

namespace kernels::layers {

class Linear {
 public:
  Linear() = default;

  // The weights must outlive the layer.
  KERNELS_SETUP Linear(const mkb::Op& op, const PackedMatrix& weights, int64_t rows) : weights_(weights), rows_(rows) {
    const int64_t panels = weights.panels(), depth = std::max<int64_t>(weights.depth, 1);
    workers_ = worker_count(op, divide_up(rows, kBandRows) * panels, kBandRows * kPanelColumns * (1 + depth / 8));
    // Rows stay in the cache of the thread that made them. But a thread that takes rows reads all of the weights.
    splits_rows_ = rows >= workers_ * (panels < 4 * workers_ ? 1 : kFewestRows);
    most_rows_ = std::max(kLeftBlock / depth, kFewestRows);
    most_panels_ = std::max<int64_t>(kRightBlock / (depth * kPanelColumns), 1);
  }

  // Constant weights may be multiplied by Strassen's method.
  KERNELS_SETUP Linear(const mkb::Op& op, const PackedWeights& weights, int64_t rows)
      : Linear(op, static_cast<const PackedMatrix&>(weights), rows) {
    const int64_t own_rows = splits_rows_ ? rows / workers_ : rows;
    if (!StrassenBlock::suits(own_rows, weights.depth, weights.columns / (splits_rows_ ? 1 : workers_))) return;
    balanced_ = weights.balanced_pairs();
    most_rows_ = StrassenBlock::kMostRows;
    worker_size_ =
        round_up(StrassenBlock::scratch(std::min(own_rows + 1, most_rows_), weights.depth), kCacheLineOf<Real>);
  }

  int64_t scratch() const { return workers_ * worker_size_; }

  // y = epilogue(x * weights + bias), where each stride leads from one row to the next. y must not overlap x.
  __attribute__((noinline)) void run(const mkb::Op& op, const Real* x, int64_t x_stride, Real* y, int64_t y_stride,
                                     const Epilogue& epilogue, Real* scratch) const {
    RowProduct product;
    product.left = x, product.left_stride = x_stride, product.right = weights_;
    product.result = y, product.result_stride = y_stride, product.epilogue = epilogue;
    op.parallel_for(workers_, [&](int64_t worker) {
      const int64_t panels = weights_.panels(), unit = worker_size_ ? 2 : 1;
      const auto row = [&](int64_t i) { return rows_ * i / workers_; };
      const auto panel = [&](int64_t i) { return std::min(round_up(panels * i / workers_, unit), panels); };
      const Part part = splits_rows_ ? Part{row(worker), row(worker + 1), 0, panels}
                                     : Part{0, rows_, panel(worker), panel(worker + 1)};
      run_part(product, part, scratch + worker * worker_size_);
    });
  }

 private:
  // The elements in a block of each operand. The rows stay in the second-level cache, and the weights in the first.
  static constexpr int64_t kLeftBlock = kSecondCacheBytes * (kNeon ? 16 : 25) / 32 / sizeof(Real),
                           kRightBlock = kFirstCacheBytes / sizeof(Real);
  static constexpr int64_t kFewestRows = 12 * kBandRows;  // That are worth a pass over the weights.

  struct Part {
    int64_t row, row_end, panel, panel_end;
  };

  __attribute__((noinline)) void run_part(RowProduct product, const Part& part, Real* scratch) const {
    constexpr int kUnit = 2 * kBandRows;
    const int64_t block = even_part(divide_up(part.row_end - part.row, kUnit), most_rows_ / kUnit) * kUnit;
    for (int64_t row = part.row; row < part.row_end; row += block) {
      const int64_t rows = std::min(block, part.row_end - row);
      const StrassenBlock halved(product, row, rows, scratch);
      const bool halves = !kHalfPrecision && worker_size_ && halved.take_rows();
      const int64_t panels = halves ? 2 : even_part(part.panel_end - part.panel, most_panels_);
      for (int64_t panel = part.panel; panel < part.panel_end; panel += panels) {
        const int64_t end = std::min(panel + panels, part.panel_end), next = end < part.panel_end ? end : part.panel;
        product.upcoming = weights_.panel(next);
        product.upcoming_size = weights_.depth * kPanelColumns * std::min(panels, part.panel_end - next);
        if (halves && end * kPanelColumns <= weights_.columns && end == panel + 2 && balanced_[panel / 2]) {
          halved.multiply_pair(panel);
        } else {
          multiply(product, row, row + rows, panel, end);
        }
      }
    }
  }

  std::vector<bool> balanced_;
  int64_t worker_size_ = 0;  // Of the scratch memory, which only Strassen's method needs.
  PackedMatrix weights_;
  int64_t rows_ = 0, most_rows_ = 0, most_panels_ = 0;
  int workers_ = 0;
  bool splits_rows_ = false;
};

}  // namespace kernels::layers
