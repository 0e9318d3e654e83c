// Plans pooling and resizing on channels-last images.
#pragma once

#include "../layers/pooling.hpp"
#include "../layers/resizing.hpp"
#include "chaining.hpp"
#include "shapes.hpp"

namespace kernels::graph {

inline bool is_image(const Value& value) {
  return value.dtype == kReal && (value.rank() == 3 || value.rank() == 4) && value.size() > 0;
}

using layers::image_of;

// An image as rows, each of which is a pixel.
inline Strided pixels_of(Planner& planner, const Value* value) {
  return planner.rows(planner.find(value), channels_last(value ? value->rank() : 0));
}

KERNELS_SETUP inline bool is_global_average(const Node& node) {
  if (!among(node.type, " GlobalAveragePool ReduceMean ") || !is_image(*node.inputs[0])) return false;
  std::vector<bool> spatial_axes(node.inputs[0]->rank(), true);
  spatial_axes[0] = spatial_axes[1] = false;
  return node.type == "GlobalAveragePool" || axes_reduced(node) == spatial_axes;
}

// Whether a Resize only repeats each pixel a whole number of times along each axis.
KERNELS_SETUP inline bool repeats_pixels(const Node& node) {
  const Shape &x = node.inputs[0]->shape, &y = node.output()->shape;
  const std::string coordinates = node.attr<std::string>("coordinate_transformation_mode", "half_pixel");
  const std::string rounding = node.attr<std::string>("nearest_mode", "round_prefer_floor");
  const bool centred = among(coordinates, " half_pixel pytorch_half_pixel ") &&
                       among(rounding, " round_prefer_ceil round_prefer_floor ");
  if (node.attr<std::string>("mode", "nearest") != "nearest" || part(x, 0, 2) != part(y, 0, 2)) return false;
  for (int64_t i = 0; node.input(2) && i < node.inputs[2]->size(); ++i) {
    if (node.inputs[2]->element(i) != std::floor(node.inputs[2]->element(i))) return false;
  }
  return y[2] % x[2] == 0 && y.back() % x.back() == 0 &&
         (centred || (coordinates == "asymmetric" && rounding == "floor"));
}

// Adds a layer that has one image for input and one for output. make(input, output) returns the layer.
template <class Make>
KERNELS_SETUP void add_image_layer(Planner& planner, const Node& node, Make make) {
  const Value *given = node.inputs[0], *result = node.output();
  const Strided x = pixels_of(planner, given), y = planner.make_rows(result, channels_last(result->rank()));
  const auto layer = make(image_of(given->shape, x.row_stride()), y.row_stride());
  const std::array at{planner.program.use(x), planner.program.use(y), planner.scratch(layer.scratch())};
  planner.program.add([layer, at](const mkb::Op& op) { layer.run(op, at[0].get(), at[1].get(), at[2].get()); });
}

// Returns whether a layer for images took the node.
KERNELS_SETUP inline bool plan_image(Planner& planner, const Node& node) {
  const bool one_output =
      node.output() && std::count(node.outputs.begin(), node.outputs.end(), nullptr) + 1 == int(node.outputs.size());
  if (!one_output || !is_image(*node.inputs[0]) || node.output()->size() == 0) return false;
  const Shape &x = node.inputs[0]->shape, &y = node.output()->shape;
  const int threads = planner.op.threads();
  if (is_global_average(node) && (node.type != "ReduceMean" || planner.find(node.inputs[0]).pixel_stride())) {
    add_image_layer(planner, node, [&](layers::Image input, int64_t stride) {
      return layers::GlobalAveragePooling(input, stride, threads);
    });
  } else if (among(node.type, " AveragePool MaxPool ")) {
    using Kind = layers::Pooling::Kind;
    const Kind mean = node.integer("count_include_pad", 0) ? Kind::AverageWithPadding : Kind::Average;
    const Window window = read_window(node, spatial(x), spatial(y), node.attr<Shape>("kernel_shape", {}));
    add_image_layer(planner, node, [&](layers::Image input, int64_t stride) {
      return layers::Pooling(node.type == "MaxPool" ? Kind::Max : mean, window, input, image_of(y, stride), threads);
    });
  } else if (node.type == "Resize" && repeats_pixels(node)) {
    add_image_layer(planner, node, [&](layers::Image input, int64_t stride) {
      return layers::Upsampling(input, image_of(y, stride));
    });
  } else if (node.type == "Resize" && planner.find(node.inputs[0]).pixel_stride() && x[1] >= kRealLanes) {
    ResampledAxis along[2];  // The rows, and the columns.
    for (const ResampledAxis& each : Chained::as_op(node, [](const mkb::Op& op) { return Resampling(op).axes(op); })) {
      if (each.axis < 2 || !each.outside.empty()) return false;
      along[each.axis + 1 == x.size()] = each;
    }
    add_image_layer(planner, node, [&](layers::Image input, int64_t stride) {
      return layers::Interpolating(input, image_of(y, stride), along[0], along[1], threads);
    });
  } else {
    return false;
  }
  return true;
}

}  // namespace kernels::graph
