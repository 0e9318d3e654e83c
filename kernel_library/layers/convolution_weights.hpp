// A convolution's weights, and the description of a layer that uses them.
#pragma once

#include "image.hpp"
#include "product.hpp"

namespace kernels::layers {

// Reals that start on a cache line, and hold garbage until they are written.
class Packing {
 public:
  explicit Packing(int64_t size) : storage_(new Real[size + kCacheLineOf<Real>]) {}

  Real* data() const {
    return storage_.get() + -(reinterpret_cast<uintptr_t>(storage_.get()) / sizeof(Real)) % kCacheLineOf<Real>;
  }

 private:
  std::unique_ptr<Real[]> storage_;
};

// Outlives the layers that are made for each shape, and packs the weights when a method first asks for them.
class ConvolutionWeights {
 public:
  // In ONNX's layouts. The bias may be null. Both must outlive this object: a layer that meets an infinity may change
  // its method while it runs.
  KERNELS_SETUP ConvolutionWeights(const Real* weights, const Real* bias, const Shape& shape, int64_t group_count)
      : values(weights), biases(bias), groups(group_count) {
    require(shape.size() == 3 || shape.size() == 4, "a channels-last convolution has one or two axes");
    require(groups > 0 && volume(shape) > 0 && shape[0] % groups == 0, "the filters do not divide into the groups");
    outputs = shape[0] / groups, inputs = shape[1], taps = volume(shape, 2);
  }

  const Real *values, *biases;
  int64_t groups;
  int64_t inputs, outputs;  // The channels of one group.
  int64_t taps;

  int64_t depth() const { return inputs * taps; }

  // The numbers by which packings are known. Winograd's method has one for each shape of tile.
  enum Method { Direct, Depthwise, FirstWinograd };

  bool has(int method) const { return packings_.count(method); }

  // Calls fill(to) to write `size` Reals, unless that has been done before.
  template <class Fill>
  const Real* packed(int method, int64_t size, Fill fill) {
    if (!has(method)) {
      Packing packing(size);
      fill(packing.data());
      packings_.emplace(method, std::move(packing));
    }
    return packings_.at(method).data();
  }

  // The weights of a layer that has one tap and one group.
  KERNELS_SETUP const PackedWeights& matrix() {
    if (!matrix_.data) matrix_ = {inputs, outputs, values, 1, inputs, biases};
    return matrix_;
  }

  // Writes one panel of a group's filters as [input][tap][width], and returns that width.
  int gather_panel(int64_t group, int64_t panel, Real* to) const {
    const int64_t first = panel * kPanelColumns, count = std::min<int64_t>(kPanelColumns, outputs - first);
    return pack_matrix(values + (group * outputs + first) * depth(), 1, depth(), depth(), count, to).width(0);
  }

 private:
  std::map<int, Packing> packings_;
  PackedWeights matrix_;
};

// output = epilogue(convolution(input_activation(input) * gate) + bias)
struct ConvolutionSpec {
  ConvolutionWeights* weights;
  ImageWindow window;
  Image input, output;
  Epilogue epilogue{};  // Its operand is given to run(), and `operand_stride` is that image's pixel stride.
  Activation input_activation{};
  int64_t gate_stride = 0;  // Between the gates of one item of the batch and the next. 0 means that there are none.

  bool changes_input() const { return input_activation.kind != Activation::None || gate_stride != 0; }
};

// The output overlaps none of the others.
struct ConvolutionTensors {
  const Real* input;
  Real* output;
  const Real* operand = nullptr;  // Of the epilogue.
  const Real* gate = nullptr;     // A factor for each item and input channel.
};

}  // namespace kernels::layers
