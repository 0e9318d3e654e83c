// Chooses how each axis of a convolution is transformed: the cheapest way whose rounding errors stay small.
#pragma once

#include "convolution_shape.hpp"
#include "panels.hpp"
#include "winograd_transforms.hpp"

namespace kernels {

// An axis's taps are dealt out to phases, which then count as so many more input channels. With a stride, each phase
// is a short filter of stride 1. A long filter without a stride may be halved instead, which leaves more of a tile's
// points for outputs. An axis that is not transformed has one point, and a phase for each tap.
struct WinogradAxis : WindowAxis {
  int points, phases, phase_taps;
  int outputs;                      // Of one tile.
  int phase_lead, tap_step;         // Tap t of phase p is the window's tap p * phase_lead + t * tap_step.
  int64_t phase_step, sample_step;  // In the image.

  WinogradAxis() = default;

  WinogradAxis(const WindowAxis& axis, int point_count, bool halved) : WindowAxis(axis), points(point_count) {
    phases = points == 1 ? taps : halved ? 2 : stride;
    phase_taps = divide_up(taps, phases);
    outputs = points - phase_taps + 1;
    phase_lead = halved ? phase_taps : 1;
    tap_step = halved ? 1 : phases;
    phase_step = phase_lead * dilation;
    sample_step = stride * dilation;
  }

  bool possible() const { return points == 1 || (phase_taps > 1 && outputs > 1 && (stride == 1 || dilation == 1)); }

  int taps_of(int phase) const { return std::min<int>(phase_taps, divide_up(taps - phase * phase_lead, tap_step)); }

  // A tile's outputs are `dilation` apart, so that many tiles interleave to fill a cell of neighbouring positions.
  int64_t cell_tiles() const { return points == 1 ? 1 : dilation; }
  int64_t cell() const { return outputs * cell_tiles(); }
  int64_t cells() const { return divide_up(positions, cell()); }
  int64_t tiles() const {
    return (cells() - 1) * cell_tiles() + std::min(cell_tiles(), positions - (cells() - 1) * cell());
  }

  // The point at infinity takes only a phase's last tap, which the later phases may lack.
  int phases_at(int point) const { return point == points - 1 ? taps - (phase_taps - 1) * phases : phases; }
};

struct WinogradPlan {
  static constexpr int kMaxRank = 3;

  WinogradAxis axes[kMaxRank];  // Any that the convolution lacks come first, with an extent of one.
  double cost = kInfinity;      // In multiply-adds of one lane, for one item.

  int points() const { return axes[0].points * axes[1].points * axes[2].points; }
  int phases() const { return axes[0].phases * axes[1].phases * axes[2].phases; }

  // Tiles that are multiplied together. More would push their transformed inputs out of the second-level cache, and
  // fewer would not pay for a pass over the weights.
  int64_t block_tiles(int64_t inputs) const {
    return std::clamp<int64_t>(48 * 1024 / (points() * phases() * inputs), 30, 96);
  }
};

KERNELS_SETUP inline double winograd_cost(const ConvolutionShape& s, const WinogradPlan& plan, double error_growth) {
  // A sum's rounding error grows as the root of its length. Within this limit the worst element's stays near 3e-5 of a
  // typical result. It allows tiles of 4x4 for a 3x3 window on 512 channels, but never 6x6.
  // Halves cannot be that exact, so their limit grows with the rounding error that a direct sum would have.
  const double max_error = kHalfPrecision ? 0.3 * (16 + 2 * std::sqrt(std::min<int64_t>(s.depth(), 1024))) : 200;
  constexpr int kTransformTerms = kHalfPrecision ? 64 : 32;  // A sum this long errs as much as the transforms.
  constexpr double kMaxWeights = 16 << 20;
  constexpr double kTrafficCost = kNeon ? 0.5 : 1;  // NEON does half of AVX2's arithmetic while a line arrives.
  double tiles = 1, depth = s.inputs, passes = 0;   // The depth is summed over all points.
  for (const WinogradAxis& axis : plan.axes) {
    tiles *= axis.tiles();
    depth *= (axis.points - 1) * axis.phases + axis.phases_at(axis.points - 1);
    passes += axis.points > 1;
  }
  const double outputs = round_up(s.outputs, kPanelWidth / 2), inputs = plan.phases() * round_up(s.inputs, kRealLanes);
  if (passes == 0 || error_growth * std::sqrt(plan.phases() * s.inputs + kTransformTerms) > max_error) return kInfinity;
  if (depth * outputs * s.groups > kMaxWeights || plan.phases() * s.inputs > 2 * kLongestSum) return kInfinity;
  const double weights = depth * outputs;  // The more there are, the further away the cache that holds them.
  const double products = tiles * outputs * (depth + 4 * plan.points());
  const double transforms = tiles * plan.points() * passes * 4.5 * (inputs + outputs);
  const double weight_traffic =
      std::ceil(tiles / plan.block_tiles(s.inputs)) * weights * (4 + weights / (1 << 20)) * kTrafficCost;
  const double transposes = 6. * (s.image() * s.inputs + s.positions() * outputs);
  return products + transforms + weight_traffic + transposes;
}

// The cost is infinite where there is no plan.
KERNELS_SETUP inline WinogradPlan plan_winograd(const ConvolutionShape& s) {
  constexpr int kRank = WinogradPlan::kMaxRank, kSizes = kMostPoints - kFewestPoints + 1;
  constexpr int kChoices = 1 + (kNeon ? 2 : 1) * kSizes;  // The cost of halving is known only for NEON.
  WinogradPlan best{}, plan{};
  if (s.window.size() > kRank || s.inputs == 0 || s.careful) return best;
  WinogradAxis choices[kRank][kChoices];
  double growths[kRank][kChoices];
  for (int i = 0, missing = kRank - s.window.size(); i < kRank; ++i) {
    for (int choice = 0; choice < kChoices; ++choice) {
      const WindowAxis given = i < missing ? WindowAxis{1, 1, 1, 1, 1, 0, 0} : s.window[i - missing];
      const bool halved = choice > kSizes;
      const WinogradAxis axis(given, choice == 0 ? 1 : kFewestPoints + (choice - 1) % kSizes, halved);
      const bool possible = axis.possible() && (!halved || given.stride == 1);
      choices[i][choice] = axis;
      growths[i][choice] = possible ? Interpolation(axis.points, axis.phase_taps).error_growth() : kInfinity;
    }
  }
  for (int combination = 0; combination < kChoices * kChoices * kChoices; ++combination) {
    double growth = 1;
    for (int i = 0, rest = combination; i < kRank; ++i, rest /= kChoices) {
      plan.axes[i] = choices[i][rest % kChoices];
      growth *= growths[i][rest % kChoices];
    }
    plan.cost = growth < kInfinity ? winograd_cost(s, plan, growth) : kInfinity;
    if (plan.cost < best.cost) best = plan;
  }
  return best;
}

}  // namespace kernels
