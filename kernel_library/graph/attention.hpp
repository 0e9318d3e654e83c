// Recognises attention and rotary positions in their several spellings, and plans them.
#pragma once

#include "../layers/attention.hpp"
#include "../layers/rotary.hpp"
#include "planner.hpp"

namespace kernels::graph {

constexpr size_t kHeadRank = 4;  // [batch, heads, rows, columns]

// A node of type "Attention".
struct Attending : Fusion {
  enum Input { kQueries, kKeys, kValues, kMask };

  float scale = 1;
  bool zero_for_nan = false;
  bool keys_turned = true;  // Whether the input has a key in each column, as the product took it.
  Shape keys, values;       // The inputs' shapes, with kHeadRank axes.
};

// The value before any Reshape that leaves its matrices whole.
KERNELS_SETUP inline Value* before_regrouping(Value* value) {
  const auto matrix = [](const Value* each) {
    return part(with_rank(each->shape, 2), std::max<int64_t>(each->rank() - 2, 0));
  };
  while (made_by(value, "Reshape") && matrix(value->writer->inputs[0]) == matrix(value))
    value = value->writer->inputs[0];
  return value;
}

// The heads that were repeated to make `heads`, for grouped queries: [batch, groups, 1, rows, columns].
KERNELS_SETUP inline Value* before_repeating(Value* heads, const Shape& shape) {
  const Node* expand = made_by(before_regrouping(heads), "Expand");
  if (!expand || expand->output()->rank() != 5) return nullptr;
  const Shape& repeated = expand->output()->shape;
  const bool fits =
      expand->inputs[0]->shape == Shape{shape[0], repeated[1], 1, shape[2], shape[3]} && repeated[0] == shape[0];
  return fits && repeated[1] * repeated[2] == shape[1] ? expand->inputs[0] : nullptr;
}

// The value whose matrices are the transposes of this one's.
KERNELS_SETUP inline Value* before_turning(Value* value) {
  const Node* transpose = made_by(before_regrouping(value), "Transpose");
  if (!transpose || transpose->output()->rank() < 2) return nullptr;
  Shape swap = first_axes(transpose->output()->rank());
  std::swap(swap.end()[-1], swap.end()[-2]);
  return permutation(*transpose) == swap ? transpose->inputs[0] : nullptr;
}

// Reads the keys and values from before they were transposed and repeated, where that saves copies.
KERNELS_SETUP inline void skip_copies(Attending& attention, Value*& keys, Value*& values) {
  Value* unturned = before_turning(keys);
  if (!unturned) return;
  const Shape by_rows = permuted(attention.keys, {0, 1, 3, 2});
  Value *few_keys = before_repeating(unturned, by_rows), *few_values = before_repeating(values, attention.values);
  const bool grouped = few_keys && few_values && few_keys->shape[1] == few_values->shape[1];
  attention.keys = by_rows, attention.keys_turned = false;
  keys = grouped ? few_keys : before_regrouping(unturned);
  if (grouped) values = few_values, attention.keys[1] = attention.values[1] = keys->shape[1];
}

// Makes one node of MatMul(Softmax(scale * MatMul(q, k) + mask), v), with or without a guard against NaN.
KERNELS_SETUP inline void respell_attention(Model& model, Node& node) {
  if (node.type != "MatMul") return;
  const auto attention = std::make_shared<Attending>();
  Value *shares = node.inputs[0], *values = node.inputs[1], *mask = nullptr;
  if (const Node* guard = made_only_by(shares, "Where")) {
    const Node* test = made_by(guard->inputs[0], "IsNaN");
    shares = guard->inputs[2];
    attention->zero_for_nan =
        test && test->inputs[0] == shares && is_number(guard->inputs[1], shares) && guard->inputs[1]->element(0) == 0;
    if (!attention->zero_for_nan) return;
  }
  const Node* softmax = made_by(shares, "Softmax");
  if (!softmax || resolve_axis(softmax->integer("axis", -1), shares->shape) + 1 != shares->shape.size()) return;
  Scaled scores = as_scaled(softmax->inputs[0]);
  if (const Node* add = made_only_by(softmax->inputs[0], "Add")) {
    const bool side = !made_by(as_scaled(add->inputs[0]).term, "MatMul");
    scores = as_scaled(add->inputs[side]), mask = add->inputs[!side];
  }
  const Node* product = made_only_by(scores.term, "MatMul");
  if (!product || scores.term->shape != shares->shape || shares->size() == 0 || node.output()->size() == 0) return;
  const Scaled queries = as_scaled(product->inputs[0]);
  Scaled keys = as_scaled(product->inputs[1]);
  const Shape all = with_rank(shares->shape, kHeadRank);
  for (const Value* each : {queries.term, keys.term, values}) {
    if (each->rank() < 2 || each->shape.size() > kHeadRank || each->size() == 0) return;
  }
  attention->scale = scores.factor * queries.factor * keys.factor;
  attention->keys = with_rank(keys.term->shape, kHeadRank), attention->values = with_rank(values->shape, kHeadRank);
  if (attention->keys[1] != attention->values[1] || attention->values[0] > all[0] || attention->values[1] > all[1])
    return;
  if (!(attention->scale > 0)) return;
  skip_copies(*attention, keys.term, values);
  model.rewrite(node, "Attention", {queries.term, keys.term, values, mask}, attention);
}

inline layers::HeadStrides head_strides(const Strided& tensor) {
  const Shape& s = tensor.strides;
  return s.empty() ? layers::HeadStrides{} : layers::HeadStrides{s[0], s[1], s[2], tensor.shape[3] > 1 ? s[3] : 1};
}

inline bool has_dense_rows(const Strided& tensor) { return tensor.shape.back() <= 1 || tensor.strides.back() == 1; }

// A tensor broadcast to `shape`, copied first unless its rows are dense.
KERNELS_SETUP inline Strided with_dense_rows(Planner& planner, const Value* value, const Shape& shape) {
  const Strided tensor = planner.find(value);
  return (has_dense_rows(tensor) ? tensor : planner.dense(tensor)).expanded(shape);
}

KERNELS_SETUP inline void plan_attention(Planner& planner, const Node& node) {
  const Attending& attention = node.as<Attending>();
  const Shape result = with_rank(node.output()->shape, kHeadRank);
  const auto heads = [&](int input, Shape shape) {
    const Strided given = planner.find(node.inputs[input]);
    const Strided regrouped = *(given.reshaped(shape) ? given : planner.dense(given)).reshaped(shape);
    shape[0] = result[0];
    return regrouped.expanded(shape);
  };
  Strided k = heads(Attending::kKeys, attention.keys);
  if (attention.keys_turned) k = k.transposed({0, 1, 3, 2});
  const Strided v = heads(Attending::kValues, attention.values);
  const Strided q =
      with_dense_rows(planner, node.inputs[Attending::kQueries], joined(part(result, 0, 3), {k.shape[3]}));
  Strided mask = planner.find(node.inputs[Attending::kMask]);
  if (mask.buffer) mask = mask.expanded(joined(part(result, 0, 3), {k.shape[2]}));
  // The heads are usually merged next, which costs nothing if each token's already lie together.
  const Shape order = node.output()->shape.size() == kHeadRank ? Shape{0, 2, 1, 3} : row_major(node.output()->rank());
  const Strided y = planner.make(node.output(), order, has_dense_rows).expanded(result);

  layers::AttentionShape shape;
  shape.batch = result[0], shape.heads = result[1], shape.queries = result[2], shape.value_depth = result[3];
  shape.key_heads = k.shape[1], shape.keys = k.shape[2], shape.depth = k.shape[3];
  shape.q = head_strides(q), shape.k = head_strides(k), shape.v = head_strides(v);
  shape.mask = head_strides(mask), shape.out = head_strides(y);
  shape.scale = attention.scale, shape.zero_for_nan = attention.zero_for_nan;
  const layers::Attention layer(planner.op, shape);
  Program& program = planner.program;
  const std::array at{program.use(q),    program.use(k), program.use(v),
                      program.use(mask), program.use(y), planner.scratch(layer.scratch())};
  program.add([layer, at](const mkb::Op& op) {
    layer.run(op, at[0].get(), at[1].get(), at[2].get(), at[3].get(), at[4].get(), at[5].get());
  });
}

// The value x for which this one is Concat(-x[half:], x[:half]) along the last axis.
KERNELS_SETUP inline Value* before_rotating(const Value* value) {
  const Node* concat = made_by(value, "Concat");
  if (!concat || concat->inputs.size() != 2 || axis_of(*concat) + 1 != value->shape.size()) return nullptr;
  const Node* negation = made_by(concat->inputs[0], "Neg");
  const Value* low = concat->inputs[1];
  if (!negation || !low->writer || low->constant || negation->output()->shape != low->shape) return nullptr;
  Value* x = low->writer->inputs[0];
  const size_t last = axis_of(*concat);
  const bool halves = x->shape == value->shape && start_in(*x, *low, last) == 0 &&
                      start_in(*x, *negation->inputs[0], last) == low->shape[last];
  return halves ? x : nullptr;
}

// Makes a node of type "Rotary", with the inputs x, cos and sin, of x * cos + rotated(x) * sin.
KERNELS_SETUP inline void respell_rotary(Model& model, Node& node) {
  if (node.type != "Add" || node.output()->dtype != kReal || node.output()->shape.size() > kHeadRank) return;
  for (int sides = 0; sides < 8; ++sides) {
    const bool term = sides & 1, in_straight = sides & 2, in_turned = sides & 4;
    const Node *straight = made_by(node.inputs[term], "Mul"), *turned = made_by(node.inputs[!term], "Mul");
    Value* x = straight && turned ? before_rotating(turned->inputs[in_turned]) : nullptr;
    if (!x || straight->inputs[in_straight] != x || x->shape != node.output()->shape || x->size() == 0) continue;
    Value *cos = straight->inputs[!in_straight], *sin = turned->inputs[!in_turned];
    const auto has_rows = [&](const Value* table) {
      return table->rank() > 0 && table->shape.back() == x->shape.back();
    };
    if (has_rows(cos) && has_rows(sin)) return model.rewrite(node, "Rotary", {x, cos, sin}, nullptr);
  }
}

KERNELS_SETUP inline void plan_rotary(Planner& planner, const Node& node) {
  const Shape all = with_rank(node.output()->shape, kHeadRank);
  const Strided x = with_dense_rows(planner, node.inputs[0], all), cos = with_dense_rows(planner, node.inputs[1], all);
  const Strided sin = with_dense_rows(planner, node.inputs[2], all);
  const Strided y = planner.make(node.output(), row_major(node.output()->rank()), has_dense_rows).expanded(all);
  const layers::Rotary layer(planner.op, {all[0], all[1], all[2], all[3], head_strides(x), head_strides(cos),
                                          head_strides(sin), head_strides(y)});
  Program& program = planner.program;
  const std::array at{program.use(x), program.use(cos), program.use(sin), program.use(y)};
  program.add([layer, at](const mkb::Op& op) { layer.run(op, at[0].get(), at[1].get(), at[2].get(), at[3].get()); });
}

}  // namespace kernels::graph
