// A region's input or output, which ONNX Runtime may hold as int64 or bool where a kernel has int32.
#pragma once

#include "ort_abi.hpp"
#include "regions/region_kernel.hpp"

namespace ort {

inline size_t size_of(const mkb::regions::Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<>());
}

inline size_t bytes_of(Type type) {
  return type == Type::Int64 ? 8 : type == Type::Float || type == Type::Int32 ? 4 : 1;
}

// Throws unless a tensor's type is one that the kernel's port stands for.
inline void check_type(Type type, const mkb::regions::Port& port) {
  using mkb::DType;
  static const std::map<Type, DType> kKernelTypes{{Type::Float, DType::Float32}, {Type::Uint8, DType::UInt8},
                                                  {Type::Int8, DType::Int8},     {Type::Int32, DType::Int32},
                                                  {Type::Int64, DType::Int32},   {Type::Bool, DType::Bool}};
  const auto found = kKernelTypes.find(type);
  if (found == kKernelTypes.end() || found->second != DType(port.type)) {
    throw std::runtime_error("a tensor has another type than it was verified with");
  }
}

class Edge {
 public:
  // Returns the memory that the kernel is to use for the tensor.
  void* bind(const Api& api, Handle tensor, const mkb::regions::Port& port, const mkb::regions::Shape& shape) {
    type_ = api.type_of(tensor);
    check_type(type_, port);
    size_ = size_of(shape);
    data_ = api.data_of(tensor);
    if (type_ != Type::Int64 && type_ != Type::Bool) return data_;
    return integers_ = static_cast<int32_t*>(copy_.of_at_least(size_ * sizeof(int32_t)));
  }

  // Throws if a value does not fit.
  void to_kernel() const {
    if (type_ == Type::Bool) std::copy_n(static_cast<const uint8_t*>(data_), size_, integers_);
    if (type_ != Type::Int64) return;
    const int64_t* const wide = static_cast<const int64_t*>(data_);
    std::copy_n(wide, size_, integers_);
    if (!std::equal(wide, wide + size_, integers_)) throw std::runtime_error("an integer needs more than 32 bits");
  }

  void from_kernel() const {
    if (type_ == Type::Bool) std::copy_n(integers_, size_, static_cast<bool*>(data_));
    if (type_ == Type::Int64) std::copy_n(integers_, size_, static_cast<int64_t*>(data_));
  }

 private:
  Type type_ = Type::Float;
  size_t size_ = 0;
  void* data_ = nullptr;
  int32_t* integers_ = nullptr;
  mkb::regions::Buffer copy_;
};

}  // namespace ort
