// The layers' packed weights, which are kept when the graph's shapes change.
#pragma once

#include "../layers/convolution_weights.hpp"
#include "weighted.hpp"

namespace kernels::graph {

class Packings {
 public:
  KERNELS_SETUP const layers::PackedWeights& matrix(const Weighted& layer) {
    Entry& entry = entry_of(layer);
    if (entry.matrix.data) return entry.matrix;
    const Shape& shape = layer.weights->shape;
    const int64_t depth = shape[layer.transposed], columns = shape[!layer.transposed];
    const bool late = scales_late(layer);
    for (size_t i = 0; late && i < entry.bias.size(); ++i) entry.bias[i] /= layer.scales[i];
    const Real* weights = late ? static_cast<const Real*>(layer.weights->constant) : elements(layer, entry);
    entry.matrix = {
        depth, columns, weights, layer.transposed ? 1 : columns, layer.transposed ? depth : 1, entry.bias.data()};
    if (late) entry.matrix.scale_columns(std::vector<Real>(layer.scales.begin(), layer.scales.end()).data());
    entry.scaled = {};
    return entry.matrix;
  }

  KERNELS_SETUP layers::ConvolutionWeights& filters(const Weighted& layer) {
    Entry& entry = entry_of(layer);
    if (!entry.filters && layer.upsamples()) {
      const Value& given = *layer.weights;
      entry.scaled = Storage(bytes_of(kReal, given.size()));
      Real* const dealt = reinterpret_cast<Real*>(entry.scaled.data());
      const Shape shape = layers::TransposedConvolution::deal(layer.window(), given.shape[0], layer.scales,
                                                              static_cast<const Real*>(given.constant), dealt);
      for (int64_t c = entry.bias.size(); c < shape[0]; ++c)
        entry.bias.push_back(layer.biases[c % layer.biases.size()]);
      entry.filters.emplace(dealt, entry.bias.data(), shape, 1);
    } else if (!entry.filters) {
      entry.filters.emplace(elements(layer, entry), entry.bias.data(), layer.weights->shape,
                            layer.origin.integer("group", 1));
    }
    return *entry.filters;
  }

  // Forgets the weights that were computed from the last shapes.
  void drop_passing() {
    for (auto each = entries_.begin(); each != entries_.end();)
      each = each->second.lasts ? std::next(each) : entries_.erase(each);
  }

 private:
  struct Entry {
    bool lasts = false;
    std::vector<float> scales, biases;  // What was joined to a layer can depend on the shapes.
    std::vector<Real> bias;
    Storage scaled;
    layers::PackedWeights matrix;
    std::optional<layers::ConvolutionWeights> filters;
  };

  static bool same_bits(const std::vector<float>& a, const std::vector<float>& b) {
    return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(float)) == 0;
  }

  Entry& entry_of(const Weighted& layer) {
    Entry& entry = entries_[layer.origin.number];
    if (!same_bits(entry.scales, layer.scales) || !same_bits(entry.biases, layer.biases)) {
      entry = {
          layer.weights->lasts, layer.scales, layer.biases, {layer.biases.begin(), layer.biases.end()}, {}, {}, {}};
    }
    return entry;
  }

  // Whether to scale a product's sums and not its weights, whose columns then keep sizes that suit Strassen's method.
  static bool scales_late(const Weighted& layer) {
    bool suits = !kHalfPrecision && layer.is_scaled();
    for (size_t i = 0; suits && i < layer.scales.size(); ++i) {
      suits = std::isfinite(layer.scales[i]) && std::abs(layer.biases[i] / layer.scales[i]) < 1e20f;
    }
    return suits;
  }

  // The weights, multiplied by their channels' scales.
  static const Real* elements(const Weighted& layer, Entry& entry) {
    const Real* given = static_cast<const Real*>(layer.weights->constant);
    if (!layer.is_scaled()) return given;
    const AxisSplit split = split_at(layer.weights->shape, layer.origin.type != "Conv" && !layer.transposed);
    entry.scaled = Storage(bytes_of(kReal, layer.weights->size()));
    Real* const scaled = reinterpret_cast<Real*>(entry.scaled.data());
    for (int64_t outer = 0, i = 0; outer < split.outer; ++outer) {
      for (const float scale : layer.scales) {
        for (const int64_t end = i + split.inner; i < end; ++i) scaled[i] = given[i] * scale;
      }
    }
    return scaled;
  }

  std::map<int, Entry> entries_;  // By the number of the product's node.
};

}  // namespace kernels::graph
