// Decides where each of a graph's tensors lies, and copies one only when a step cannot take it as it lies.
#pragma once

#include "matching.hpp"
#include "program.hpp"
#include "strided_copy.hpp"

namespace kernels::graph {

class Planner {
 public:
  Planner(const mkb::Op& op, Program& program) : op(op), program(program) {}

  const mkb::Op& op;
  Program& program;

  // Where a value is. Its writer must have been planned.
  KERNELS_SETUP Strided find(const Value* value) {
    if (!value) return {};
    if (!places_.count(value)) {
      places_[value] = value->constant ? whole(*value, program.fixed(value->constant), row_major(value->rank()))
                                       : whole(*value, program.input(value->input), order_of(op.input(value->input)));
    }
    return places_[value];
  }

  void bind(const Value* value, const Strided& place) {
    if (value) places_[value] = place;
  }

  // Says where a value must end up.
  void reserve(const Value* value, Buffer* buffer, const Shape& order) { homes_[value] = whole(*value, buffer, order); }
  void reserve_output(const Value* value) {
    const mkb::Tensor& tensor = op.output(value->output);
    require(tensor.shape() == value->shape && bytes_of(tensor.dtype(), 2) == bytes_of(value->dtype, 2),
            "an output's shape or type is not what the graph gives");
    reserve(value, program.output(value->output), order_of(tensor));
  }

  // Copies a value to where it must end up, unless it was written there.
  void deliver(const Value* value) {
    if (homes_.count(value)) copy(find(value), homes_[value]);
  }

  KERNELS_SETUP void copy(const Strided& from, const Strided& to) {
    if (from.size() == 0 || (from.buffer == to.buffer && from.offset == to.offset && from.lies_like(to.strides)))
      return;
    program.add([copier = StridedCopy(from, to), source = program.use(from), target = program.use(to)](
                    const mkb::Op& running) { copier.run(running, source.get<void>(), target.get<void>()); });
  }

  KERNELS_SETUP Strided copied(const Strided& from, const Shape& order) {
    const Strided to = fresh(from.shape, from.dtype, order);
    copy(from, to);
    return to;
  }

  // A tensor with no gaps, whose axes lie in the given order.
  Strided dense(const Strided& tensor, const Shape& order) {
    return !tensor.buffer || tensor.is_dense_in(order) ? tensor : copied(tensor, order);
  }
  Strided dense(const Strided& tensor) { return dense(tensor, row_major(tensor.shape.size())); }

  // A tensor as evenly spaced rows, which run along the last axis of `order`. Its axes are put in that order.
  KERNELS_SETUP Strided rows(const Strided& tensor, const Shape& order) {
    if (!tensor.buffer) return {};
    return (tensor.transposed(order).row_stride() ? tensor : copied(tensor, order)).transposed(order);
  }

  // Where to write a value: where a later node wants it, if `fits` accepts that place, or else densely in `order`.
  KERNELS_SETUP Strided make(const Value* value, const Shape& order, const std::function<bool(const Strided&)>& fits) {
    if (!value) return {};
    const std::optional<Strided> wanted = home(*value, order);
    return places_[value] = wanted && fits(*wanted) ? *wanted : fresh(value->shape, value->dtype, order);
  }

  KERNELS_SETUP Strided make_dense(const Value* value, const Shape& order) {
    return make(value, order, [&](const Strided& place) { return place.is_dense_in(order); });
  }

  // As rows().
  KERNELS_SETUP Strided make_rows(const Value* value, const Shape& order) {
    if (!value) return {};
    return make(value, order, [&](const Strided& place) { return place.transposed(order).row_stride(); })
        .transposed(order);
  }

  // Where a Concat's input goes. The first to ask chooses the order of the output.
  KERNELS_SETUP Strided slot(const Node& concat, size_t input, const Shape& order) {
    const Value* output = concat.output();
    if (!places_.count(output)) make(output, order, [&](const Strided& place) { return place.order() == order; });
    const size_t axis = axis_of(concat);
    int64_t start = 0;
    for (size_t i = 0; i < input; ++i) start += concat.inputs[i]->shape[axis];
    return places_[output].sliced(axis, start, concat.inputs[input]->shape[axis]);
  }

  // Memory for the next step alone.
  Address scratch(int64_t reals) { return program.use(fresh({reals}, kReal, {0})); }

 private:
  static Shape order_of(const mkb::Tensor& tensor) {
    return (tensor.layout() == mkb::Tensor::Layout::ChannelsLast ? channels_last : row_major)(tensor.shape().size());
  }

  static Strided whole(const Value& value, Buffer* buffer, const Shape& order) {
    return {buffer, 0, value.shape, strides_in(order, value.shape), value.dtype};
  }

  KERNELS_SETUP Strided fresh(const Shape& shape, DType dtype, const Shape& order) {
    return {program.scratch(bytes_of(dtype, volume(shape))), 0, shape, strides_in(order, shape), dtype};
  }

  // The place that would save a copy of the value: in an output of the graph, or in that of a Concat. Without an
  // order, no Concat is given a place of its own.
  KERNELS_SETUP std::optional<Strided> home(const Value& value, const Shape& order) {
    if (homes_.count(&value)) return homes_[&value];
    for (const Node* reader : value.readers) {
      std::optional<Strided> place;
      if (reader->type == "Concat" && (!order.empty() || places_.count(reader->output()))) {
        const auto& inputs = reader->inputs;
        place = slot(*reader, std::find(inputs.begin(), inputs.end(), &value) - inputs.begin(), order);
      } else if (among(reader->type, " Slice Split ") && !order.empty()) {
        place = home_of_pieces(value, *reader, order);
      } else if (among(reader->type, " Flatten Identity Reshape Squeeze Transpose Unsqueeze ")) {
        place = home(*reader->output(), {});
        if (place && reader->type != "Transpose") place = place->reshaped(value.shape);
        if (place && reader->type == "Transpose") place = place->transposed(inverse(permutation(*reader)));
      }
      if (place) return place;
    }
    return std::nullopt;
  }

  // A value that is cut up, and whose pieces all enter a Concat side by side, can lie there whole.
  KERNELS_SETUP std::optional<Strided> home_of_pieces(const Value& value, const Node& cutter, const Shape& order) {
    if (!cutter.output()) return std::nullopt;
    for (const Node* concat : cutter.output()->readers) {
      if (concat->type != "Concat") continue;
      const size_t axis = axis_of(*concat);
      int64_t covered = 0;
      for (size_t i = 0, first = 0; i < concat->inputs.size(); ++i) {
        const Value& piece = *concat->inputs[i];
        const bool follows = start_in(value, piece, axis) == covered;
        covered = follows ? covered + piece.shape[axis] : 0, first = follows ? first : i + 1;
        if (follows && covered == value.shape[axis]) return slot(*concat, first, order).sliced(axis, 0, covered);
      }
    }
    return std::nullopt;
  }

  std::map<const Value*, Strided> places_, homes_;
};

}  // namespace kernels::graph
