// Recognises activations, as one node or as several.
#pragma once

#include "../layers/epilogue.hpp"
#include "matching.hpp"

namespace kernels::graph {

using layers::Activation;

// A node of type "Activation".
struct Activating : Fusion {
  explicit Activating(Activation function) : function(function) {}
  Activation function;
};

// The function that a node applies to its first input, if the layers have it.
KERNELS_SETUP inline std::optional<Activation> activation_of(const Node& node) {
  const std::string& type = node.type;
  if (type == "Activation") return node.as<Activating>().function;
  if (node.inputs[0]->dtype != kReal) return std::nullopt;
  if (type == "Relu") return Activation::relu();
  if (type == "Sigmoid") return Activation{Activation::Sigmoid};
  if (type == "Tanh") return Activation{Activation::Tanh};
  if (type == "HardSwish") return Activation{Activation::HardSwish};
  if (type == "HardSigmoid")
    return Activation{Activation::HardSigmoid, node.attr("alpha", .2f), node.attr("beta", .5f)};
  if (type == "LeakyRelu") return Activation{Activation::LeakyRelu, node.attr("alpha", .01f)};
  if (type == "Swish" && node.attr("alpha", 1.f) == 1) return Activation{Activation::Silu};
  if (type == "Gelu") {
    return Activation{node.attr<std::string>("approximate", "") == "tanh" ? Activation::GeluTanh : Activation::Gelu};
  }
  if (type == "PRelu" && node.inputs[1]->is_scalar()) {
    return Activation{Activation::LeakyRelu, static_cast<float>(node.inputs[1]->element(0))};
  }
  const auto known = [&](int i) { return !node.input(i) || node.inputs[i]->is_scalar(); };
  if (type != "Clip" || !known(1) || !known(2)) return std::nullopt;
  const auto bound = [&](int i, float none) -> float { return node.input(i) ? node.inputs[i]->element(0) : none; };
  return Activation{Activation::Clamp, bound(1, -kInfinity), bound(2, kInfinity)};
}

// Whether a value is sqrt(2 / pi) * (x + 0.044715 x^3), also with x taken out of the sum.
KERNELS_SETUP inline bool is_gelu_cubic(Value* value, const Value* x) {
  constexpr double kOuter = 0.7978845608, kInner = 0.044715;
  const Multiplied product = as_multiplied(value, x);
  if (!near(product.factor, kOuter)) return false;
  const Node* sum = product.terms.size() == 1 ? made_by(product.terms[0], "Add") : nullptr;
  for (int side : {0, 1}) {
    if (sum && sum->inputs[side] == x) return as_multiplied(sum->inputs[!side], x).is(x, 3, kInner);
    if (product.terms.size() == 2 && product.terms[side] == x) {
      const Shifted rest = as_shifted(product.terms[!side]);
      return rest.addend == 1 && as_multiplied(rest.term, x).is(x, 2, kInner);
    }
  }
  return false;
}

// The activation that factor * x * gate is.
KERNELS_SETUP inline Activation::Kind gated_activation(double factor, const Value* x, const Value* gate) {
  const std::optional<Activation> own = gate->writer && !gate->constant ? activation_of(*gate->writer) : std::nullopt;
  if (own && factor == 1 && gate->writer->inputs[0] == x) {
    if (own->kind == Activation::Sigmoid) return Activation::Silu;
    if (own->kind == Activation::HardSigmoid && near(own->a, 1. / 6) && own->b == .5f) return Activation::HardSwish;
  }
  if (own && own->kind == Activation::Clamp && own->a == 0 && own->b == 6 && near(factor, 1. / 6)) {
    const Shifted shifted = as_shifted(gate->writer->inputs[0]);
    if (shifted.term == x && shifted.addend == 3) return Activation::HardSwish;
  }
  if (const Shifted shifted = as_shifted(gate); shifted.addend == 1 && factor == .5) {
    const Node *erf = made_by(shifted.term, "Erf"), *tanh = made_by(shifted.term, "Tanh");
    if (erf && as_multiplied(erf->inputs[0], x).is(x, 1, std::sqrt(.5))) return Activation::Gelu;
    if (tanh && is_gelu_cubic(tanh->inputs[0], x)) return Activation::GeluTanh;
  }
  return Activation::None;
}

// Makes one node of a SiLU, a HardSwish or a GELU that ends at `node`.
KERNELS_SETUP inline void respell_activation(Model& model, Node& node) {
  if (!among(node.type, " Div Mul ") || node.output()->dtype != kReal) return;
  const Scaled outer = as_scaled(node.output());
  const Node* product = made_by(outer.term, "Mul");
  for (int side = 0; product && side < 2; ++side) {
    const Scaled gate = as_scaled(product->inputs[!side]);
    for (const Scaled& x : {Scaled{product->inputs[side]}, as_scaled(product->inputs[side])}) {
      if (const auto kind = gated_activation(outer.factor * gate.factor * x.factor, x.term, gate.term)) {
        return model.rewrite(node, "Activation", {x.term}, std::make_shared<Activating>(Activation{kind}));
      }
    }
  }
}

}  // namespace kernels::graph
