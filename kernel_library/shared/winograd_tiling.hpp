// Where everything lies in a Winograd convolution. The image and the result are held with their channels last, so that
// each lane takes a channel, and a transform along any axis is arithmetic on whole vectors.
#pragma once

#include "winograd_plan.hpp"

namespace kernels {

struct WinogradTiling {
  static constexpr int kRank = WinogradPlan::kMaxRank;

  // Neighbouring cells, whose tiles are multiplied together, and whose results are put together before they are turned.
  struct Box {
    Offsets staged_tiles{0}, result_tiles{0};
    Offsets result_rows{0}, y_rows{0};
    int64_t staged = 0, y = 0, width = 0;
  };

  // The padded image.
  int64_t pitches[kRank], staged_size, first_pixel = 0;
  Offsets image_rows{0}, staged_rows{0};

  std::vector<Box> boxes;
  int64_t box_tiles = 1, box_pitches[kRank], box_size;

  // The transformed inputs are [point][tile][phase][channel], and their products [point][tile][channel of the chunk].
  int64_t chunk, spectrum_width, spectrum_step, product_step;
  Offsets phase_places;  // In a tile's spectrum.
  std::vector<Lines> input_passes, output_passes;

  KERNELS_SETUP WinogradTiling(const ConvolutionShape& s, const WinogradPlan& plan)
      : chunk(even_part(divide_up(s.outputs, kPanelWidth), 2) * kPanelWidth) {
    lay_out_image(plan, s.inputs);
    list_boxes(plan, plan.block_tiles(s.inputs));
    list_input_passes(plan, s.inputs);
    list_output_passes(plan);
  }

 private:
  KERNELS_SETUP void lay_out_image(const WinogradPlan& plan, int64_t channels) {
    staged_size = channels;
    for (int64_t i = kRank - 1, image_pitch = 1; i >= 0; image_pitch *= plan.axes[i--].image) {
      const WinogradAxis& a = plan.axes[i];
      pitches[i] = staged_size;
      first_pixel += a.pad * pitches[i];
      if (i < kRank - 1) {
        image_rows = spaced(a.image, image_pitch, image_rows);
        staged_rows = spaced(a.image, pitches[i], staged_rows);
      }
      const int64_t span = (a.phase_taps - 1) * a.sample_step + (a.phases - 1) * a.phase_step + 1;
      staged_size *= std::max((a.cells() * a.cell() - 1) * a.stride + span, a.pad + a.image);
    }
  }

  KERNELS_SETUP void list_boxes(const WinogradPlan& plan, int64_t most_tiles) {
    int64_t extents[kRank], count = 1;
    for (const WinogradAxis& a : plan.axes) box_tiles *= a.cell_tiles();
    box_size = chunk;
    for (int i = kRank - 1; i >= 0; --i) {
      const int64_t cells = even_part(plan.axes[i].cells(), most_tiles / box_tiles);
      box_tiles *= cells;
      extents[i] = cells * plan.axes[i].cell();
      box_pitches[i] = std::exchange(box_size, box_size * extents[i]);
      count *= divide_up(plan.axes[i].cells(), cells);
    }
    boxes = std::vector<Box>(count);
    for (int64_t index = 0; index < count; ++index) {
      for (int64_t i = kRank - 1, rest = index, y_pitch = 1; i >= 0; y_pitch *= plan.axes[i--].positions) {
        const int64_t across = divide_up(plan.axes[i].positions, extents[i]), first = rest % across * extents[i];
        extend_box(boxes[index], i, plan.axes[i], first, std::min(extents[i], plan.axes[i].positions - first), y_pitch);
        rest /= across;
      }
    }
  }

  KERNELS_SETUP void extend_box(Box& box, int i, const WinogradAxis& a, int64_t first, int64_t extent,
                                int64_t y_pitch) const {
    box.staged += first * a.stride * pitches[i];
    box.y += first * y_pitch;
    const int64_t cells = divide_up(extent, a.cell()), spare = (cells - 1) * a.cell() + a.cell_tiles() - extent;
    const auto add_tiles = [&](Offsets& tiles, int64_t step) KERNELS_SETUP {
      const int64_t inner = tiles.size();
      tiles = spaced(cells, a.cell() * step, spaced(a.cell_tiles(), step, tiles));
      tiles.resize(tiles.size() - std::max<int64_t>(spare, 0) * inner);  // These lie wholly outside the result.
    };
    add_tiles(box.staged_tiles, a.stride * pitches[i]);
    add_tiles(box.result_tiles, box_pitches[i]);
    if (i == kRank - 1) {
      box.width = extent;
    } else {
      box.result_rows = spaced(extent, box_pitches[i], box.result_rows);
      box.y_rows = spaced(extent, y_pitch, box.y_rows);
    }
  }

  KERNELS_SETUP static void add_axis(Lines& lines, int64_t count, int64_t from_step, int64_t to_step) {
    lines.from = spaced(count, from_step, lines.from);
    lines.to = spaced(count, to_step, lines.to);
  }

  // The first pass reads the image, and the others work in place.
  KERNELS_SETUP void list_input_passes(const WinogradPlan& plan, int64_t channels) {
    static constexpr decltype(Lines::transform) kTransforms[] = {
        transform_inputs<4>, transform_inputs<5>, transform_inputs<6>, transform_inputs<7>, transform_inputs<8>};
    // Phases that are neighbouring pixels share vectors, which matters when there are three channels.
    const int joined = plan.axes[kRank - 1].phase_step == 1 ? plan.axes[kRank - 1].phases : 1;
    spectrum_width = round_up(joined * channels, kRealLanes);
    phase_places = spaced(joined, channels);
    Lines gathering;
    add_axis(gathering, spectrum_width / kRealLanes, kRealLanes, kRealLanes);
    for (int i = kRank - 1; i >= 0; --i) {
      const int64_t phases = plan.axes[i].phases / (i == kRank - 1 ? joined : 1);
      add_axis(gathering, phases, plan.axes[i].phase_step * pitches[i], spectrum_width);
      phase_places = spaced(phases, spectrum_width, phase_places);
      spectrum_width *= phases;
    }
    spectrum_step = odd_lines(box_tiles * spectrum_width);
    for (int along = 0; along < kRank; ++along) {
      if (plan.axes[along].points == 1) continue;
      const bool first = input_passes.empty();
      Lines lines = gathering;
      if (!first) lines.from = lines.to;
      for (int64_t i = kRank - 1, to = spectrum_step; i >= 0; to *= plan.axes[i--].points) {
        const int64_t from = first ? plan.axes[i].sample_step * pitches[i] : to;
        if (i == along) lines.from_step = from, lines.to_step = to;
        if (i != along) add_axis(lines, plan.axes[i].points, from, to);
      }
      lines.transform = kTransforms[plan.axes[along].points - kFewestPoints];
      input_passes.push_back(std::move(lines));
    }
  }

  // The last pass writes the box's result, and the others work in place.
  KERNELS_SETUP void list_output_passes(const WinogradPlan& plan) {
    static constexpr decltype(Lines::transform) kTransforms[] = {
        transform_outputs<4>, transform_outputs<5>, transform_outputs<6>, transform_outputs<7>, transform_outputs<8>};
    product_step = odd_lines(box_tiles * chunk);
    for (int along = 0; along < kRank; ++along) {
      if (plan.axes[along].points == 1) continue;
      const bool last = output_passes.size() + 1 == input_passes.size();
      Lines lines;
      add_axis(lines, chunk / kRealLanes, kRealLanes, kRealLanes);
      for (int64_t i = kRank - 1, from = product_step; i >= 0; from *= plan.axes[i--].points) {
        const int64_t to = last ? plan.axes[i].cell_tiles() * box_pitches[i] : from;
        if (i == along) lines.from_step = from, lines.to_step = to;
        if (i != along) add_axis(lines, i < along ? plan.axes[i].outputs : plan.axes[i].points, from, to);
      }
      lines.outputs = plan.axes[along].outputs;
      lines.transform = kTransforms[plan.axes[along].points - kFewestPoints];
      output_passes.push_back(std::move(lines));
    }
  }
};

}  // namespace kernels
