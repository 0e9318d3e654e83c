// The right operand of a product, laid out in the order in which tiles read it.
#pragma once

#include "../shared/copy.hpp"
#include "../shared/fold.hpp"
#include "../shared/registers.hpp"

namespace kernels::layers {

constexpr int kVectorsPerPanel = kRegisters / 8;
constexpr int kPanelColumns = kVectorsPerPanel * kRealLanes;

// A matrix cut into panels of kPanelColumns columns, one after another. Each is a dense [depth][width] array. The last
// is only as wide as the vectors that it needs, and is padded with zeros.
struct PackedMatrix {
  const Real* data = nullptr;
  const Real* bias = nullptr;  // For each column, up to a whole vector. May be absent.
  int64_t depth = 0, columns = 0;
  const Real* scale = nullptr;  // As the bias.

  static int64_t size(int64_t depth, int64_t columns) { return depth * round_up(columns, kRealLanes); }

  int64_t panels() const { return divide_up(columns, kPanelColumns); }
  const Real* panel(int64_t index) const { return data + index * kPanelColumns * depth; }
  int width(int64_t index) const {
    return std::min<int64_t>(kPanelColumns, round_up(columns, kRealLanes) - index * kPanelColumns);
  }
};

// Packs the matrix whose element (k, column) is from[k * depth_stride + column * column_stride]. `to` must have room
// for PackedMatrix::size() elements.
__attribute__((noinline)) inline PackedMatrix pack_matrix(const Real* from, int64_t depth_stride, int64_t column_stride,
                                                          int64_t depth, int64_t columns, Real* to) {
  const PackedMatrix packed{to, nullptr, depth, columns};
  const int64_t copied = column_stride == 1 ? columns / kPanelColumns : 0;
  constexpr int64_t kRun = 16;  // Rows that are read side by side, each from end to end.
  for (int64_t first = 0; first < depth; first += kRun) {
    for (int64_t panel = 0; panel < copied; ++panel) {
      for (int64_t k = first; k < std::min(first + kRun, depth); ++k) {
        const Real* row = from + k * depth_stride + panel * kPanelColumns;
        Real* line = to + (panel * depth + k) * kPanelColumns;
        KERNELS_UNROLL for (int i = 0; i < kPanelColumns; i += kRealLanes) store(line + i, load(row + i));
      }
    }
  }
  for (int64_t panel = copied; panel < packed.panels(); ++panel) {
    const int64_t first = panel * kPanelColumns, width = packed.width(panel), count = std::min(width, columns - first);
    const Real* source = from + first * column_stride;
    Real* lines = to + first * depth;
    for (int64_t k = 0; k < depth && count < width; ++k) store(lines + (k + 1) * width - kRealLanes, Reals{});
    if (depth_stride == 1) {
      transpose(source, column_stride, count, depth, lines, width);
      continue;
    }
    for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 1
      for (int64_t i = 0; i < count; ++i) lines[k * width + i] = source[k * depth_stride + i * column_stride];
    }
  }
  return packed;
}

// Whether two sums of squares are those of finite vectors whose lengths differ by a factor of about 8 at most, in every
// lane.
inline bool similar(Reals a, Reals b) {
  return !any(~less_equal(abs(a - b), min(a, b) * reals(64)) | ~less(a + b, reals(kInfinity)));
}

// A constant matrix and its bias, packed once. It can be moved, and its PackedMatrix stays valid.
class PackedWeights : public PackedMatrix {
 public:
  PackedWeights() = default;

  // As pack_matrix(). `biases` has an element for each column, or is null.
  PackedWeights(int64_t depth, int64_t columns, const Real* from, int64_t depth_stride, int64_t column_stride,
                const Real* biases = nullptr) {
    pack_matrix(from, depth_stride, column_stride, depth, columns, allocate(depth, columns, biases));
  }

  // element(k, column) gives each weight.
  template <class Element, class = std::invoke_result_t<Element, int64_t, int64_t>>
  PackedWeights(int64_t depth, int64_t columns, Element element, const Real* biases = nullptr) {
    Real* to = allocate(depth, columns, biases);
    for (int64_t first = 0; first < columns; first += kPanelColumns) {
      const int64_t end = first + width(first / kPanelColumns);
      for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 1
        for (int64_t column = first; column < end; ++column)
          *to++ = column < columns ? Real(element(k, column)) : Real(0);
      }
    }
  }

  // Multiplies each column of the product, bias included, by its own factor.
  KERNELS_SETUP void scale_columns(const Real* factors) {
    scales_.resize(size(1, columns), 1);
    for (int64_t column = 0; column < columns; ++column) scales_[column] *= factors[column];
    scale = scales_.data();
  }

  // For each pair of whole panels, whether the parts that Strassen's method adds together have similar sizes.
  const std::vector<bool>& balanced_pairs() const {
    while (static_cast<int64_t>(balanced_.size()) < columns / (2 * kPanelColumns)) {
      balanced_.push_back(is_balanced(2 * balanced_.size()));
    }
    return balanced_;
  }

 private:
  __attribute__((noinline)) bool is_balanced(int64_t index) const {
    const int64_t half = depth / 2 * kPanelColumns;
    Reals of_columns[2 * kVectorsPerPanel];
    for (int i = 0; i < 2 * kVectorsPerPanel; ++i) {
      const Reals start = load(bias + index * kPanelColumns + i * kRealLanes);
      of_columns[i] = start * start * reals(1.f / 64);  // A bias is rounded less often than the weights' terms.
    }
    for (int64_t at = 0; at < half; at += kPanelColumns) {
      Reals of_upper{}, of_lower{};
      KERNELS_UNROLL for (int i = 0; i < 2 * kVectorsPerPanel; ++i) {
        const Real* from = panel(index + i / kVectorsPerPanel) + at + i % kVectorsPerPanel * kRealLanes;
        const Reals upper = load(from) * load(from), lower = load(from + half) * load(from + half);
        of_upper += upper, of_lower += lower, of_columns[i] += upper + lower;
      }
      if (!similar(across_lanes(of_upper, Sum{}), across_lanes(of_lower, Sum{}))) return false;
    }
    for (int v = 0; v < kVectorsPerPanel; ++v) {
      if (!similar(of_columns[v], of_columns[kVectorsPerPanel + v])) return false;
    }
    return true;
  }

  // The bias lies after the panels.
  KERNELS_SETUP Real* allocate(int64_t new_depth, int64_t new_columns, const Real* biases) {
    constexpr int64_t kLine = kCacheLineOf<Real>;
    depth = new_depth, columns = new_columns;
    storage_.reset(new Real[size(depth + 1, columns) + kLine]);
    Real* first = storage_.get() + -(reinterpret_cast<uintptr_t>(storage_.get()) / sizeof(Real)) % kLine;
    Real* own = first + size(depth, columns);
    std::fill_n(own, size(1, columns), Real(0));
    if (biases) std::copy_n(biases, columns, own);
    data = first, bias = own;
    return first;
  }

  std::unique_ptr<Real[]> storage_;
  std::vector<Real> scales_;
  mutable std::vector<bool> balanced_;
};

}  // namespace kernels::layers
