// Chooses the tiles of Winograd's method for a channels-last convolution, and transforms its weights for them.
#pragma once

#include <optional>

#include "convolution_weights.hpp"
#include "winograd_axis.hpp"

namespace kernels::layers {

// A dilated axis is so many interleaved axes, its phases, that have no dilation.
struct TiledAxis : WindowAxis, WinogradScheme {
  int scheme;
  int64_t tiles;  // In each phase.

  TiledAxis(const WindowAxis& axis, int index)
      : WindowAxis(axis),
        WinogradScheme(kWinogradSchemes[index]),
        scheme(index),
        tiles(divide_up(divide_up(positions, dilation), outputs())) {}

  int pieces() const { return stride == 1 ? divide_up(taps, piece_taps) : 1; }

  // The point at infinity takes only a piece's last tap, which the last piece may lack.
  int pieces_at(int filter) const { return stride == 1 && filter == interpolated - 1 ? taps / piece_taps : pieces(); }

  bool possible() const {
    if (stride != phases) return false;
    if (stride == 2) return taps == 3 && dilation == 1;
    return taps == piece_taps || (taps > piece_taps && piece_taps == outputs() && scheme != 0);
  }

  int64_t first_output(int64_t phase, int64_t tile) const { return phase + tile * outputs() * dilation; }
  int64_t first_sample(int64_t phase, int64_t tile) const { return first_output(phase, tile) * stride - pad; }
};

struct WinogradTiles {
  TiledAxis down, across;

  int points() const { return down.points() * across.points(); }
  int64_t count() const { return down.dilation * down.tiles * across.dilation * across.tiles; }  // In one item.
  int method() const {
    return ConvolutionWeights::FirstWinograd + down.scheme * std::size(kWinogradSchemes) + across.scheme;
  }
};

// Whether the rounding errors leave room in the tolerance. They grow as the root of a sum's length, and within the
// limit the worst element's is below 3e-5 of a typical result. The tolerance for halves grows with the length too.
inline bool is_exact_enough(const ConvolutionWeights& w, const WinogradTiles& tiles) {
  constexpr int kTransformTerms = 32;  // A sum this long errs as much as the transforms.
  const double growth = tiles.down.error_growth() * tiles.across.error_growth();
  return kHalfPrecision ? growth <= 4 : growth * std::sqrt(w.inputs * tiles.across.pieces() + kTransformTerms) <= 200;
}

// Costs are counted in multiply-adds of a vector. Reading a vector of weights from a far cache takes about this many.
constexpr double kWeightCost = 6;

inline double winograd_cost(const ConvolutionSpec& s, const WinogradTiles& t) {
  const double inputs = divide_up(s.weights->inputs, kRealLanes), outputs = divide_up(s.weights->outputs, kRealLanes);
  const double tiles = s.output.batch * t.count(), passes = t.down.scheme == 0 ? 1.5 : 2;
  const double rows = std::max(4., tiles + tiles / t.across.tiles * (t.across.pieces() - 1));
  const double matrix = s.weights->inputs * t.across.pieces() * outputs;
  // Large weights fit no cache, and a model has to find the memory for them.
  const double weights = t.down.filters() * t.across.filters() * matrix,
               burden = 1 + weights * sizeof(Reals) / (8 << 20);
  return rows * t.points() * (matrix + 3 * outputs + 3 * passes * (inputs + outputs)) + kWeightCost * weights * burden;
}

// The cheapest tiles, or none where a direct product is cheaper.
KERNELS_SETUP inline std::optional<WinogradTiles> choose_winograd(const ConvolutionSpec& s) {
  const ConvolutionWeights& w = *s.weights;
  std::optional<WinogradTiles> best;
  if (w.groups > 1 || w.inputs < kRealLanes || s.gate_stride) return best;
  double least = (s.output.pixels() + kWeightCost) * w.depth() * divide_up(w.outputs, kRealLanes);
  for (size_t down = 0; down < std::size(kWinogradSchemes); ++down) {
    for (size_t across = 1; across < std::size(kWinogradSchemes); ++across) {
      const WinogradTiles tiles{TiledAxis(s.window.rows, down), TiledAxis(s.window.columns, across)};
      if (!tiles.down.possible() || !tiles.across.possible() || tiles.down.pieces() > 1) continue;
      if (down != 0 && s.changes_input()) continue;
      // After a resize, tiles that are nearly the best are not worth another copy of the weights.
      const double cost = winograd_cost(s, tiles) * (w.has(tiles.method()) ? 0.85 : 1);
      if (cost < least && is_exact_enough(w, tiles)) least = cost, best = tiles;
    }
  }
  return best;
}

// The matrices of the transformed filters, row by row of a tile. Their depth runs over pieces and then channels.
class WinogradFilters {
 public:
  KERNELS_SETUP WinogradFilters(ConvolutionWeights& w, const WinogradTiles& t) {
    const int64_t columns = round_up(w.outputs, kRealLanes);
    std::vector<int64_t> offsets{0};
    for (int filter = 0; filter < t.down.filters() * t.across.filters(); ++filter) {
      matrices_.push_back({nullptr, nullptr, t.across.pieces_at(filter % t.across.filters()) * w.inputs, columns});
      offsets.push_back(offsets.back() + whole_lines((matrices_.back().depth + 1) * columns));
    }
    const Real* packed = w.packed(t.method(), offsets.back(), [&](Real* to) { pack(w, t, offsets.data(), to); });
    for (size_t filter = 0; filter < matrices_.size(); ++filter) {
      PackedMatrix& matrix = matrices_[filter];
      matrix.data = packed + offsets[filter], matrix.bias = matrix.data + matrix.depth * columns;
    }
    for (int point = 0; point < t.points(); ++point) {
      filters_.push_back(t.down.filter_of(point / t.across.points()) * t.across.filters() +
                         t.across.filter_of(point % t.across.points()));
    }
  }

  const PackedMatrix& at(int point) const { return matrices_[filters_[point]]; }

 private:
  static constexpr int kMost = kMostPoints + 1;  // Of filters on an axis, and of taps in a piece.
  using Factors = std::array<std::array<float, kMost>, kMost>;

  // By filter and by tap of a piece.
  KERNELS_SETUP static Factors factors_of(const TiledAxis& axis) {
    Factors factors{};
    for (int filter = 0; filter < axis.filters(); ++filter) {
      for (int tap = 0; tap < std::min<int64_t>(axis.taps, kMost); ++tap)
        factors[filter][tap] = axis.factor(filter, tap);
    }
    return factors;
  }

  __attribute__((noinline)) void pack(const ConvolutionWeights& w, const WinogradTiles& t, const int64_t* offsets,
                                      Real* to) const {
    const Factors down = factors_of(t.down), across = factors_of(t.across);
    const int64_t piece_taps = t.across.pieces() > 1 ? t.across.piece_taps : t.across.taps;
    for (int filter = 0, columns = t.across.filters(); filter < t.down.filters() * columns; ++filter) {
      const float factor = t.down.bias_factor(filter / columns) * t.across.bias_factor(filter % columns);
      Real* bias = to + offsets[filter] + matrices_[filter].depth * matrices_[filter].columns;
      for (int64_t c = 0; c < w.outputs; c += kRealLanes) {
        store(bias + c, w.biases ? scaled(load(w.biases + c, static_cast<int>(w.outputs - c)), factor) : Reals{});
      }
    }
    const Packing gathered(w.depth() * kPanelColumns);
    for (int64_t first = 0; first < w.outputs; first += kPanelColumns) {
      const int64_t width = w.gather_panel(0, first / kPanelColumns, gathered.data());
      for (int column = 0; column < t.across.filters(); ++column) {
        for (int64_t k = 0, depth = matrices_[column].depth; k < depth; ++k) {
          const int64_t tap = k / w.inputs * piece_taps, count = std::min(piece_taps, t.across.taps - tap);
          const Real* filter = gathered.data() + (k % w.inputs * w.taps + tap) * width;
          for (int64_t lane = 0; lane < width; lane += kLanes) {
            Floats rows[kMost];
            for (int row = 0; row < t.down.taps; ++row) {
              const Real* taps = filter + row * t.across.taps * width + lane;
              rows[row] = weighted(across[column], count, [&](int i) { return load_floats(taps + i * width); });
            }
            for (int row = 0; row < t.down.filters(); ++row) {
              store_floats(to + offsets[row * t.across.filters() + column] + first * depth + k * width + lane,
                           weighted(down[row], t.down.taps, [&](int i) { return rows[i]; }));
            }
          }
        }
      }
    }
  }

  template <class Term>
  KERNELS_INLINE static Floats weighted(const std::array<float, kMost>& factors, int count, Term term) {
    Floats sum{};
#pragma GCC unroll 1
    for (int i = 0; i < count; ++i) sum = mul_add(splat(factors[i]), term(i), sum);
    return sum;
  }

  std::vector<PackedMatrix> matrices_;
  std::vector<int> filters_;  // For each point.
};

}  // namespace kernels::layers
