// The activation functions that ONNX's recurrent operators name in their attributes.
#pragma once

#include "shape.hpp"
#include "vector_math.hpp"

namespace kernels {

struct GateActivation {
  enum Kind { kSigmoid, kTanh, kRelu, kSoftsign, kSoftplus, kLeaky, kThreshold, kElu, kAffine, kScaledTanh, kHard };

  Kind kind;
  float alpha, beta;

  // Activates `count` values, after limiting them to [-clip, clip].
  __attribute__((noinline)) void operator()(const Real* from, int64_t count, float clip, Real* to) const {
    int64_t i = 0;
    // The two that nearly every model uses get loops of their own.
    for (; kind == kSigmoid && i + kRealLanes <= count; i += kRealLanes)
      store(to + i, sigmoid(clamp(load(from + i), -clip, clip)));
    for (; kind == kTanh && i + kRealLanes <= count; i += kRealLanes)
      store(to + i, tanh(clamp(load(from + i), -clip, clip)));
    for (; i < count; i += kLanes) {
      const int lanes = std::min<int64_t>(count - i, kLanes);
      store_floats(to + i, of(clamp(load_floats(from + i, lanes), -clip, clip)), lanes);
    }
  }

  Floats of(Floats x) const {
    switch (kind) {
      case kSigmoid:
        return sigmoid(x);
      case kTanh:
        return tanh(x);
      case kRelu:
        return max(Floats{}, x);
      case kSoftsign:
        return x / (1.f + abs(x));
      case kSoftplus: {
        // ln(1 + e) = 2 atanh(e / (2 + e)). That argument is at most 1/3, where the series of atanh converges quickly.
        const Floats e = exp(-abs(x)), z = e / (2.f + e);
        return max(Floats{}, x) + 2.f * z * polynomial(z * z, 1.f, 1.f / 3, 1.f / 5, 1.f / 7, 1.f / 9, 1.f / 11);
      }
      case kLeaky:
        return x < 0 ? alpha * x : x;
      case kThreshold:
        return x > alpha ? x : Floats{};
      case kElu:
        return x < 0 ? alpha * (exp(x) - 1.f) : x;
      case kAffine:
        return alpha * x + beta;
      case kScaledTanh:
        return alpha * tanh(beta * x);
      default:
        return clamp(alpha * x + beta, 0, 1);
    }
  }
};

// As many for each direction as there are `defaults`. Alphas and betas are handed out, in order, to just those
// functions that take them.
KERNELS_SETUP inline std::vector<GateActivation> read_activations(const mkb::Op& op,
                                                                  const std::vector<std::string>& defaults,
                                                                  int64_t directions) {
  using A = GateActivation;
  static constexpr struct Known {
    const char* name;
    int parameters;
    GateActivation activation;
  } kKnown[] = {
      {"sigmoid", 0, {A::kSigmoid, 0, 0}},
      {"tanh", 0, {A::kTanh, 0, 0}},
      {"relu", 0, {A::kRelu, 0, 0}},
      {"softsign", 0, {A::kSoftsign, 0, 0}},
      {"softplus", 0, {A::kSoftplus, 0, 0}},
      {"leakyrelu", 1, {A::kLeaky, 0.01f, 0}},
      {"thresholdedrelu", 1, {A::kThreshold, 1, 0}},
      {"elu", 1, {A::kElu, 1, 0}},
      {"affine", 2, {A::kAffine, 1, 0}},
      {"scaledtanh", 2, {A::kScaledTanh, 1, 1}},
      {"hardsigmoid", 2, {A::kHard, 0.2f, 0.5f}},
  };
  const auto names = op.attr<std::vector<std::string>>("activations", {});
  const auto alphas = op.attr<std::vector<float>>("activation_alpha", {});
  const auto betas = op.attr<std::vector<float>>("activation_beta", {});
  std::vector<GateActivation> activations(directions * defaults.size());
  require(names.empty() || names.size() >= activations.size(), "there are too few activation functions");
  auto alpha = alphas.begin(), beta = betas.begin();
  for (size_t i = 0; i < activations.size(); ++i) {
    std::string name = names.empty() ? defaults[i % defaults.size()] : names[i];
    for (char& letter : name) letter |= 'a' ^ 'A';
    const Known* known = std::find_if(std::begin(kKnown), std::end(kKnown), [&](auto& k) { return name == k.name; });
    require(known != std::end(kKnown), "an activation function is unknown");
    activations[i] = known->activation;
    if (known->parameters > 0 && alpha != alphas.end()) activations[i].alpha = *alpha++;
    if (known->parameters > 1 && beta != betas.end()) activations[i].beta = *beta++;
  }
  return activations;
}

}  // namespace kernels
