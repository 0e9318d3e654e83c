// A slot as ONNX Runtime sees it.
#pragma once

#include "ort_abi.hpp"
#include "protocol/arena.hpp"

namespace mkb {

// The arena holds int64 and bool as int32, and a model for x86 has int8 as uint8, so those get a copy.
class Operand {
 public:
  Operand(const Slot& slot, ort::Type type) : slot_(slot), type_(type) {
    const int64_t size = slot.spec->size();
    if (type == ort::Type::Int64) wide_.resize(size);
    if (type == ort::Type::Bool) narrow_.resize(size);
    if (type == ort::Type::Uint8 && ort::Type(slot.spec->element.onnx_type) == ort::Type::Int8) offset_.resize(size);
  }

  bool is_copy() const { return !wide_.empty() || !narrow_.empty() || !offset_.empty(); }

  ort::Handle wrap(const ort::Api& api, ort::Handle memory) {
    void* data = slot_.data;
    size_t bytes = slot_.spec->bytes();
    if (!wide_.empty()) data = wide_.data(), bytes *= 2;
    if (!narrow_.empty()) data = narrow_.data(), bytes /= 4;
    if (!offset_.empty()) data = offset_.data();
    const std::vector<int64_t>& shape = slot_.spec->shape;
    return api.create(ort::Entry::CreateTensorWithDataAsOrtValue, memory, data, bytes, shape.data(), shape.size(),
                      type_);
  }

  void from_arena() {
    std::copy_n(stored(), wide_.size(), wide_.begin());
    std::copy_n(stored(), narrow_.size(), narrow_.begin());
    std::transform(slot_.data, slot_.data + offset_.size(), offset_.begin(), flipped);
  }

  void to_arena() const {
    const auto saturated = [](int64_t value) { return std::clamp<int64_t>(value, INT32_MIN, INT32_MAX); };
    std::transform(wide_.begin(), wide_.end(), stored(), saturated);
    std::copy(narrow_.begin(), narrow_.end(), stored());
    std::transform(offset_.begin(), offset_.end(), slot_.data, flipped);
  }

 private:
  static constexpr auto flipped = [](uint8_t byte) -> uint8_t { return byte ^ 0x80; };

  int32_t* stored() const { return reinterpret_cast<int32_t*>(slot_.data); }

  const Slot& slot_;
  const ort::Type type_;
  std::vector<int64_t> wide_;
  std::vector<uint8_t> narrow_, offset_;
};

}  // namespace mkb
