// Convolution by Winograd's minimal filtering, for up to three axes with any taps, strides and dilations. Each tile of
// the image is transformed, each point of the transform is a matrix product over the channels, and the products are
// transformed back.
#pragma once

#include "product.hpp"
#include "winograd_tiling.hpp"

namespace kernels {

class WinogradConvolution : public ConvolutionMethod {
 public:
  KERNELS_SETUP WinogradConvolution(const mkb::Op& op, const ConvolutionShape& s, const WinogradPlan& plan,
                                    const Real* weights)
      : shape_(s),
        tiling_(s, plan),
        positions_(s.positions()),
        steps_(plan.points()),
        spectrum_rows_(spaced(tiling_.box_tiles, tiling_.spectrum_width)),
        product_rows_(spaced(tiling_.box_tiles, tiling_.chunk)),
        staged_(s.items(), tiling_.staged_size + kRealLanes),
        spectra_(op.threads(), plan.points() * tiling_.spectrum_step),
        products_(op.threads(), plan.points() * tiling_.product_step),
        results_(op.threads(), tiling_.box_size + kRealLanes * tiling_.chunk),
        finite_(op.threads()) {
    transform_weights(plan, weights);
  }

  // The transforms spread an infinity or a NaN over its whole tile, so a result with one in it is given up.
  bool run(const mkb::Op& op, const ConvolutionData& data) override {
    const ConvolutionShape& s = shape_;
    stage(op, data.x);
    const int64_t boxes = tiling_.boxes.size(), chunks = divide_up(s.outputs, tiling_.chunk);
    const int64_t cost = tiling_.box_tiles * depth_ * tiling_.chunk / kMulAddsPerCost;
    std::fill(finite_.begin(), finite_.end(), 1);
    parallel_ranges(op, s.items() * boxes * chunks, cost, [&](int64_t begin, int64_t end, int worker) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t item = task / chunks / boxes, group = item % s.groups;
        const int64_t first = task % chunks * tiling_.chunk, channels = std::min(tiling_.chunk, s.outputs - first);
        const Box& box = tiling_.boxes[task / chunks % boxes];
        if (task == begin || first == 0) transform_box(box, staged_[item] + box.staged, spectra_[worker]);
        multiply_points(box, spectra_[worker], weights_[group] + first * depth_, channels, products_[worker]);
        transform_back(box, products_[worker], results_[worker]);
        const Real* bias = data.bias ? data.bias + group * s.outputs + first : nullptr;
        Real* y = data.y + (item * s.outputs + first) * positions_ + box.y;
        if (!write_box(box, results_[worker], bias, channels, y)) finite_[worker] = 0;
      }
    });
    return std::count(finite_.begin(), finite_.end(), 0) == 0;
  }

 private:
  using Box = WinogradTiling::Box;

  // What one phase contributes to one point: a factor for each of the window's taps.
  struct Term {
    int32_t point, first_k;
    Offsets taps;
    std::vector<float> factors;
  };

  KERNELS_SETUP static Term find_term(const WinogradPlan& plan, int point, int phase) {
    Term term{point, 0, {0}, {1}};
    for (int i = WinogradPlan::kMaxRank - 1, pitch = 1; i >= 0; pitch *= plan.axes[i--].taps) {
      const WinogradAxis& a = plan.axes[i];
      const int first = phase % a.phases, count = a.taps_of(first), inner = term.taps.size();
      if (first >= a.phases_at(point % a.points)) return {};
      term.taps = spaced(count, a.tap_step * pitch, term.taps);
      term.factors.resize(count * inner);
      for (int j = count * inner - 1; j >= 0; --j) {
        term.taps[j] += first * a.phase_lead * pitch;
        term.factors[j] =
            term.factors[j % inner] * Interpolation(a.points, a.phase_taps).factor(point % a.points, j / inner);
      }
      point /= a.points, phase /= a.phases;
    }
    return term;
  }

  // The weights lie in the order of their use: [group][chunk][point], and then as panels.
  KERNELS_SETUP void transform_weights(const WinogradPlan& plan, const Real* weights) {
    const ConvolutionShape& s = shape_;
    std::vector<Term> terms;
    Offsets depth_before(plan.points());
    for (int point = 0; point < plan.points(); ++point) {
      depth_before[point] = depth_;
      for (int phase = 0; phase < plan.phases(); ++phase) {
        Term term = find_term(plan, point, phase);
        if (term.taps.empty()) continue;
        term.first_k = steps_[point].size();
        terms.push_back(std::move(term));
        for (int32_t c = 0; c < s.inputs; ++c) steps_[point].push_back(tiling_.phase_places[phase] + c);
        depth_ += s.inputs;
      }
      runs_.push_back(common_run(steps_[point].data(), steps_[point].size()));
    }
    weights_ = RealScratch(s.groups, packed_size(depth_, s.outputs));
    const Packer packer(spaced(s.depth(), 1), spaced(s.outputs, s.depth()));
    const RealScratch panel(1, packed_size(s.depth(), 1));
    for (int64_t group = 0; group < s.groups; ++group) {
      for (int64_t column = 0; column < s.outputs; column += kPanelWidth) {
        const Block block{0, s.depth(), column, std::min<int64_t>(kPanelWidth, s.outputs - column)};
        packer.pack(weights + group * s.outputs * s.depth(), block, panel[0]);
        const int64_t first = column / tiling_.chunk * tiling_.chunk,
                      channels = std::min(tiling_.chunk, s.outputs - first);
        for (const Term& term : terms) {
          Real* point = weights_[group] + first * depth_ + packed_size(depth_before[term.point], channels);
          apply(term, panel[0], point + packed_offset(steps_[term.point].size(), term.first_k, column - first));
        }
      }
    }
  }

  __attribute__((noinline)) void apply(const Term& term, const Real* panel, Real* to) const {
    const int64_t taps = shape_.taps();
    constexpr int kVectors = kPanelWidth / kLanes;
    for (int64_t i = 0; i < shape_.inputs * kVectors; ++i) {
      const Real* from = panel + i / kVectors * taps * kPanelWidth + i % kVectors * kLanes;
      Floats sum{};
      for (size_t t = 0; t < term.taps.size(); ++t)
        sum += term.factors[t] * load_floats(from + term.taps[t] * kPanelWidth);
      store_floats(to + i * kLanes, sum);
    }
  }

  void stage(const mkb::Op& op, const Real* x) const {
    const int64_t rows = tiling_.image_rows.size(), channels = shape_.inputs, image = shape_.image();
    const int64_t width = shape_.window.back().image;
    parallel_items(op, shape_.items() * rows, channels * width, [&](int64_t task, int) {
      const int64_t item = task / rows, row = task % rows;
      const Real* from = x + item * channels * image + tiling_.image_rows[row];
      Real* to = staged_[item] + tiling_.first_pixel + tiling_.staged_rows[row];
      transpose(from, image, channels, width, to, channels);
    });
  }

  void transform_box(const Box& box, const Real* image, Real* spectra) const {
    for (const int32_t tile : box.staged_tiles) {
      const Real* from = image + tile;
      for (const Lines& pass : tiling_.input_passes) pass.transform(pass, std::exchange(from, spectra), spectra);
      spectra += tiling_.spectrum_width;
    }
  }

  void multiply_points(const Box& box, const Real* spectra, const Real* weights, int64_t channels,
                       Real* products) const {
    Multiplication m;
    m.rows = box.staged_tiles.size();
    for (size_t point = 0; point < steps_.size(); ++point) {
      const Offsets& steps = steps_[point];
      m.a = {spectra, spectrum_rows_.data()};
      m.steps = steps.data();
      m.run = runs_[point];
      m.b = {weights, static_cast<int64_t>(steps.size()), round_up(channels, kPanelWidth / 2)};
      m.c = {products, product_rows_.data()};
      m.upcoming_size = packed_size(m.b.depth, channels);
      m.upcoming = weights += m.upcoming_size;
      multiply(m);
      spectra += tiling_.spectrum_step, products += tiling_.product_step;
    }
  }

  void transform_back(const Box& box, Real* products, Real* results) const {
    for (const int32_t tile : box.result_tiles) {
      for (const Lines& pass : tiling_.output_passes) {
        pass.transform(pass, products, &pass == &tiling_.output_passes.back() ? results + tile : products);
      }
      products += tiling_.chunk;
    }
  }

  // Turns the results into planes, and adds the bias. Returns whether they are all finite.
  __attribute__((noinline)) bool write_box(const Box& box, const Real* results, const Real* bias, int64_t channels,
                                           Real* y) const {
    const int64_t chunk = tiling_.chunk, width = box.width;
    const int lanes = std::min<int64_t>(width, kRealLanes);
    using Bits = Vector<BitsOf<Real>>;
    Bits poison{};  // A value less itself has no bits set, unless it is infinite or NaN.
    for (int64_t first = 0; first < channels; first += 4) {
      Reals biases[4];
      Real* planes[4];
      for (int i = 0; i < 4; ++i) {
        const int64_t channel = std::min(first + i, channels - 1);
        biases[i] = splat(bias ? bias[channel] : Real{}), planes[i] = y + channel * positions_;
      }
      for (size_t row = 0; row < box.y_rows.size(); ++row) {
        for (int64_t next = 0; next < width; next += kRealLanes) {
          const int64_t x = std::min(next, width - lanes), at = box.y_rows[row] + x;
          const Real* from = results + box.result_rows[row] + x * chunk + first;
          const auto block = load_columns_as<Real>([=](int lane) { return from + lane * chunk; });
          // Spare channels point at the last one, which is therefore stored after them.
#pragma GCC unroll 4
          for (int i = 3; i >= 0; --i) store(planes[i] + at, block[i] + biases[i], lanes);
          const Reals all = (block[0] + block[1]) + (block[2] + block[3]);
          poison |= (Bits)(all - all);
        }
      }
    }
    return !any(pad_lanes(poison, lanes, Bits{}) != 0);
  }

  ConvolutionShape shape_;
  WinogradTiling tiling_;
  int64_t positions_;
  std::vector<Offsets> steps_;  // For each point, the places in a spectrum that have weights.
  int64_t depth_ = 0;           // How many those are in all.
  Offsets runs_;                // Of each point's steps.
  Offsets spectrum_rows_, product_rows_;
  RealScratch staged_, weights_, spectra_, products_, results_;
  Offsets finite_;  // One for each worker.
};

}  // namespace kernels
