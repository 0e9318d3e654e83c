// Describes an operator as a kernel meets it, so that an app's operators can be compared with the verified operators.
#pragma once

#include <flatbuffers/minireflect.h>

#include "in_mnn/prelude.hpp"

namespace mkb_kernels {

// A kernel's author is shown a constant of up to this many values, and so may have counted on them.
constexpr size_t kShownValues = 16;

// Writes out a table of parameters. Of a vector of floats, which holds weights, it says only that it is there.
class ParameterText : public flatbuffers::IterationVisitor {
 public:
  std::string text;

  void Field(size_t, size_t, flatbuffers::ElementaryType, bool is_vector, const flatbuffers::TypeTable*,
             const char* name, const uint8_t* value) override {
    if (value) text += std::string(" ") + name + "=";
    in_vector_ = is_vector;
  }
  void StartSequence() override { text += "{"; }
  void EndSequence() override { text += " }"; }
  void Bool(bool value) override { number(value); }
  void Char(int8_t value, const char*) override { small(value); }
  void UChar(uint8_t value, const char*) override { small(value); }
  void Int(int32_t value, const char*) override { number(value); }
  void UInt(uint32_t value, const char*) override { number(value); }
  void Long(int64_t value) override { number(value); }
  void Float(float value) override {
    if (!in_vector_) number(bits(value));
  }

  static int32_t bits(float value) {
    int32_t word;
    std::memcpy(&word, &value, sizeof word);
    return word;
  }

 private:
  void number(int64_t value) { text += std::to_string(value) + ","; }
  void small(int value) {
    if (!in_vector_) number(value);
  }

  bool in_vector_ = false;
};

// Describes everything about an operator but its shapes and weights.
inline std::string operation_of(const MNN::Op* op, const std::vector<MNN::Tensor*>& inputs) {
  ParameterText parameters;
  if (op->main()) {
    const flatbuffers::TypeTable* choices = MNN::OpParameterTypeTable();
    const flatbuffers::TypeTable* table = choices->type_refs[choices->type_codes[op->main_type()].sequence_ref]();
    flatbuffers::IterateObject(static_cast<const uint8_t*>(op->main()), table, &parameters);
  }
  std::string text = parameters.text;
  for (const MNN::Tensor* input : inputs) {
    const auto* description = MNN::TensorUtils::getDescribe(input);
    const halide_type_t type = input->getType();
    text += " " + std::string(type.code == halide_type_float ? "float" : "int") + std::to_string(type.bits) + ":" +
            MNN::EnumNameMNN_DATA_FORMAT(description->dimensionFormat) + (description->quantAttr ? ":quantized" : "");
    if (description->usage != MNN::Tensor::InsideDescribe::CONSTANT) continue;
    text += ":constant";
    const size_t count = input->elementSize();
    for (size_t i = 0; count <= kShownValues && type.bits == 32 && input->host<int32_t>() && i < count; ++i) {
      text += "," + std::to_string(input->host<int32_t>()[i]);
    }
  }
  return text;
}

using Shapes = std::vector<std::vector<int>>;

inline Shapes shapes_of(const std::vector<MNN::Tensor*>& tensors) {
  Shapes shapes;
  for (const MNN::Tensor* tensor : tensors) shapes.push_back(tensor->shape());
  return shapes;
}

inline std::string extents_of(const Shapes& shapes) {
  std::string text;
  for (const std::vector<int>& shape : shapes) {
    text += "[";
    for (const int extent : shape) text += std::to_string(extent) + ",";
    text += "]";
  }
  return text;
}

// Describes the ranks, and where each tensor is broadcast against the first or the first against it. Sizes may differ
// from the sizes that a general kernel was verified on, but this pattern may not.
inline std::string pattern_of(const Shapes& shapes) {
  std::string text;
  for (const std::vector<int>& shape : shapes) {
    const std::vector<int>& first = shapes.front();
    for (size_t back = shape.size(); back > 0; --back) {
      const int extent = shape[shape.size() - back], other = back <= first.size() ? first[first.size() - back] : 1;
      text += (extent == 1) == (other == 1) ? '-' : extent == 1 ? '<' : '>';
    }
    text += ";";
  }
  return text;
}

}  // namespace mkb_kernels
