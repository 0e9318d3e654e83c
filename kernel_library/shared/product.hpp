// A batch of matrix products in any layout, cut into blocks that fit the caches and shared among threads.
#pragma once

#include "copy.hpp"
#include "four_dots.hpp"
#include "parallel.hpp"
#include "strassen.hpp"
#include "tile.hpp"

namespace kernels {

// Multiply-adds that cost as much as one element of a cheap loop.
constexpr int64_t kMulAddsPerCost = 4;

// c = alpha * a * b + beta * addend. c has dense columns, or else dense rows and evenly spaced columns. The addend's
// columns are dense, or all at one offset.
struct ProductLayout {
  Layout a, b, c, addend;
  int64_t longest_sum = kLongestSum;

  int64_t items() const { return c.items.size(); }
  int64_t rows() const { return c.rows.size(); }
  int64_t columns() const { return c.columns.size(); }
  int64_t depth() const { return a.columns.size(); }

  // The same product, as c' = b' * a'. The caller swaps the operands' data.
  KERNELS_SETUP void transpose() {
    std::swap(a, b);
    for (Layout* layout : {&a, &b, &c, &addend}) layout->transpose();
  }
};

template <class T>
struct OperandsOf {
  const T *a, *b;
  T* c;
  const T* addend = nullptr;
  float alpha = 1, beta = 1;
};
using Operands = OperandsOf<Real>;

class Product {
 public:
  KERNELS_SETUP Product(const mkb::Op& op, const ProductLayout& layout)
      : layout_(layout),
        packer_(layout.b.rows, layout.b.columns),
        panels_(divide_up(layout.columns(), kPanelWidth)),
        block_depth_(choose_block_depth(layout.a.columns, layout.longest_sum)),
        transposes_(!is_dense(layout.c.columns)),
        addend_per_row_(!is_dense(layout.addend.columns)) {
    const int64_t rows = layout.rows(), width = panels_ * kPanelWidth;
    const bool turns_left = should_turn_left();
    // Threads take columns, so that no block is packed twice, unless there are too few to share evenly.
    const bool split_rows = layout.items() * panels_ < 8 * op.threads() && rows > layout.columns();
    int64_t most_rows = split_rows ? divide_up(rows, op.threads()) : rows;
    if (turns_left || transposes_) most_rows = std::min(most_rows, std::max(kBlockSize / width, kFewestRows));
    block_rows_ = even_part(rows, most_rows);
    block_columns_ = even_part(panels_, kBlockSize / (block_depth_ * kPanelWidth)) * kPanelWidth;
    const bool dots_suit = layout.depth() >= 16 && (turns_left || is_dense(layout.a.columns));
    stray_columns_ = dots_suit && layout.columns() % kRealLanes <= kRealLanes / 4 ? layout.columns() % kRealLanes : 0;
    room_ = RealScratch(op.threads(), block_depth_ * block_columns_);
    if (turns_left) {
      turned_rows_ = spaced(block_rows_, odd_lines(block_depth_));
      turned_steps_ = spaced(block_depth_, 1);
      turned_ = RealScratch(op.threads(), block_rows_ * odd_lines(block_depth_));
    }
    for (int64_t k = 0; k == 0 || k < layout.depth(); k += block_depth_) {
      const int32_t* steps = turns_left ? turned_steps_.data() : layout.a.columns.data() + k;
      runs_.push_back(common_run(steps, std::min(block_depth_, layout.depth() - k)));
    }
    if (transposes_) {
      upright_rows_ = spaced(block_rows_, width);
      upright_ = RealScratch(op.threads(), block_rows_ * width);
    }
  }

  // Packs b once and for all. run() must be given the same b.
  KERNELS_SETUP void keep_right(const mkb::Op& op, const Real* b) {
    if (kNeon && keep_for_strassen(op, b)) return;
    const int64_t depth = layout_.depth(), columns = layout_.columns();
    const Offsets& items = layout_.b.items;
    std::map<int32_t, int32_t> slots;  // Items may share a matrix.
    slot_of_item_ = items;
    for (int32_t& item : slot_of_item_) item = slots.emplace(item, slots.size()).first->second;
    kept_ = RealScratch(slots.size(), packed_size(depth, columns));
    for (const auto& [offset, slot] : slots) {
      for (int64_t k = 0; k < depth && columns > 0; k += block_depth_) {
        packer_.pack(b + offset, {k, std::min(block_depth_, depth - k), 0, columns},
                     kept_[slot] + packed_size(k, columns));
      }
    }
  }

  void run(const mkb::Op& op, const Operands& operands) const {
    const int64_t row_blocks = divide_up(layout_.rows(), block_rows_);
    const int64_t cost = block_rows_ * kPanelWidth * (1 + layout_.depth() / kMulAddsPerCost);
    parallel_ranges(op, layout_.items() * row_blocks * panels_, cost, [&](int64_t begin, int64_t end, int worker) {
      while (begin < end) {
        const int64_t panel = begin % panels_, count = std::min(end - begin, panels_ - panel);
        const int64_t row = begin / panels_ % row_blocks * block_rows_, item = begin / panels_ / row_blocks;
        const int64_t last_column = std::min((panel + count) * kPanelWidth, layout_.columns());
        run_part(operands, item, row, panel * kPanelWidth, last_column, worker);
        begin += count;
      }
    });
  }

 private:
  // A band of this depth fills a third of a first-level cache, and a block a part of the second level.
  static constexpr int64_t kMaxDepth = std::min<int64_t>(512, kLongestSum), kBlockSize = 128 * 1024 / sizeof(Real);
  static constexpr int64_t kFewestRows = 16 * kTileRows;  // That are worth a pass over b.

  // Where tiles read `a` by vectors, blocks do not end inside a vector or a short run.
  KERNELS_SETUP static int64_t choose_block_depth(const Offsets& steps, int64_t longest_sum) {
    const int64_t most = std::min(kMaxDepth, longest_sum);
    const int64_t depth = steps.size(), run = common_run(steps.data(), depth);
    const int64_t unit = !kNeon || depth <= most ? 1 : 1 < run && run <= most ? run : Strassen::kDepthUnit;
    return even_part(divide_up(depth, unit), most / unit) * unit;
  }

  // A band of a transposed matrix takes a cache line for each step of the depth, and crowds b out of the cache. Nor can
  // it be read by vectors.
  KERNELS_SETUP bool should_turn_left() const {
    const Offsets& steps = layout_.a.columns;
    const bool pays = kNeon ? panels_ >= 2 && steps.size() >= 16 && steps[1] > 1
                            : panels_ >= 4 && steps.size() >= 64 && steps[1] >= kCacheLine;
    return pays && layout_.rows() >= kRealLanes && is_dense(layout_.a.rows) && steps == spaced(steps.size(), steps[1]);
  }

  KERNELS_SETUP bool keep_for_strassen(const mkb::Op& op, const Real* b) {
    const int64_t depth = layout_.depth(), rows = even_part(layout_.rows(), std::min(block_rows_, Strassen::kMostRows));
    bool suits = Strassen::suits(rows, depth, layout_.columns() / op.threads()) && layout_.items() == 1;
    suits = suits && depth % Strassen::kDepthUnit == 0 && block_depth_ % Strassen::kDepthUnit == 0;
    for (const int32_t run : runs_) suits = suits && run % kRealLanes == 0;
    if (!suits) return false;
    auto strassen = std::make_unique<Strassen>(op, rows, depth, block_depth_, layout_.columns());
    for (int64_t k = 0; k < depth; k += block_depth_) {
      for (int64_t column = 0; column + Strassen::kWidth <= layout_.columns(); column += Strassen::kWidth) {
        const Block block{k, std::min(block_depth_, depth - k), column, Strassen::kWidth};
        if (!strassen->keep_right(block, packer_.pack(b + layout_.b.items[0], block, room_[0]).data)) return false;
      }
    }
    strassen_ = std::move(strassen), block_rows_ = rows, block_columns_ = Strassen::kWidth;
    return true;
  }

  // One block of rows, in the columns [first, last).
  void run_part(const Operands& operands, int64_t item, int64_t row, int64_t first, int64_t last, int worker) const {
    const ProductLayout& l = layout_;
    Real* c = operands.c + l.c.items[item];
    Multiplication m;
    m.rows = std::min(block_rows_, l.rows() - row);
    m.alpha = operands.alpha;
    for (int64_t k = 0; k == 0 || k < l.depth(); k += block_depth_) {
      supply_left(operands.a + l.a.items[item], row, k, worker, m);
      m.addend_per_row = k == 0 && addend_per_row_;
      m.beta = k == 0 ? operands.beta : 1;
      const int64_t depth = std::min(block_depth_, l.depth() - k);
      const bool strassen = kNeon && strassen_ && strassen_->take_left(m, depth, worker);
      for (int64_t column = first, width; column < last; column += width) {
        width = std::min(block_columns_ - (strassen ? column % block_columns_ : 0), last - column);
        const Block block{k, depth, column, width};
        m.c = transposes_ ? RowsOf<Real>{upright_[worker] + column, upright_rows_.data()}
                          : RowsOf<Real>{c + column, &l.c.rows[row]};
        if (k > 0) {
          m.addend = {m.c.data, m.c.offsets};
        } else if (operands.addend) {
          m.addend = {operands.addend + l.addend.items[item] + l.addend.columns[column], &l.addend.rows[row]};
        }
        if (strassen && width == Strassen::kWidth) {
          strassen_->multiply_block(m, block, worker);
          continue;
        }
        supply_right(operands.b, item, block, worker, m);
        const int64_t strays = column + block.columns == l.columns() ? stray_columns_ : 0;
        m.b.columns -= strays;
        multiply(m);
        for (int64_t i = 0; i < strays; ++i) multiply_column(m, m.b.columns + i);
      }
    }
    if (!transposes_) return;
    transpose(upright_[worker] + first, panels_ * kPanelWidth, m.rows, last - first,
              c + l.c.rows[row] + l.c.columns[first], l.c.columns[1]);
  }

  void supply_left(const Real* a, int64_t row, int64_t k, int worker, Multiplication& m) const {
    const Layout& l = layout_.a;
    m.run = runs_[k / block_depth_];
    if (turned_rows_.empty()) {
      m.a = {a, &l.rows[row]};
      m.steps = l.columns.data() + k;
    } else {
      transpose(a + l.rows[row] + l.columns[k], l.columns[1], std::min(block_depth_, layout_.depth() - k), m.rows,
                turned_[worker], odd_lines(block_depth_));
      m.a = {turned_[worker], turned_rows_.data()};
      m.steps = turned_steps_.data();
    }
  }

  // A column or two past a whole vector, as 49 and 25 have, are made as dot products. A tile would be nearly all waste.
  __attribute__((noinline)) static void multiply_column(const Multiplication& m, int64_t column) {
    const int64_t depth = m.b.depth;
    alignas(64) Real b[kMaxDepth];
    for (int64_t k = 0; k < depth; ++k) b[k] = m.b.data[packed_offset(depth, 0, column) + k * kPanelWidth];
    for (int64_t row = 0; row < m.rows; row += 4) {
      const Real* a[4];
      for (int i = 0; i < 4; ++i) a[i] = m.a[std::min(row + i, m.rows - 1)] + m.steps[0];
      const Quad sums = four_dots(a, {b, b, b, b}, depth) * m.alpha;
      for (int i = 0; i < 4 && row + i < m.rows; ++i) {
        const float addend = m.addend.data ? m.beta * m.addend[row + i][m.addend_per_row ? 0 : column] : 0.f;
        m.c[row + i][column] = sums[i] + addend;
      }
    }
  }

  void supply_right(const Real* b, int64_t item, const Block& block, int worker, Multiplication& m) const {
    m.upcoming_size = packed_size(block.depth, block.columns);
    if (slot_of_item_.empty()) {
      m.b = packer_.pack(b + layout_.b.items[item], block, room_[worker]);
      const bool whole = block.depth == layout_.depth() && block.columns == layout_.columns();
      m.upcoming = whole && item + 1 < layout_.items() ? b + layout_.b.items[item + 1] : nullptr;
    } else {
      // The blocks lie in the order of their use.
      const Real* layer = kept_[slot_of_item_[item]] + packed_size(block.first_k, layout_.columns());
      m.b = {layer + block.first_column * block.depth, block.depth, block.columns};
      m.upcoming = m.b.data + m.upcoming_size;
    }
  }

  ProductLayout layout_;
  Packer packer_;
  int64_t panels_, block_depth_, block_columns_, block_rows_, stray_columns_;
  bool transposes_;  // Whether blocks of c are made in upright_, and then turned.
  bool addend_per_row_;
  Offsets turned_rows_, turned_steps_;  // Empty unless blocks of a are transposed into turned_.
  Offsets runs_;                        // Of the steps, for each block of the depth.
  Offsets upright_rows_, slot_of_item_;
  RealScratch room_, turned_, upright_, kept_;
  std::unique_ptr<Strassen> strassen_;  // Takes the place of kept_. What it cannot make is packed as it is needed.
};

}  // namespace kernels
