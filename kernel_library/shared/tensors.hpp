// Short ways to reach a node's data.
#pragma once

#include "shape.hpp"

namespace kernels {

// Null where the node omits the tensor.
template <class T = mkb::Real>
const T* input(const mkb::Op& op, int index) {
  return op.has_input(index) ? op.input(index).data<T>() : nullptr;
}

template <class T = mkb::Real>
T* output(const mkb::Op& op, int index) {
  return op.has_output(index) ? op.output(index).data<T>() : nullptr;
}

inline bool flag(const mkb::Op& op, const char* name, bool fallback = false) {
  return op.attr<int64_t>(name, fallback) != 0;
}

// Which of `options` a text attribute names, as a position. The first is the default.
template <class Enum>
KERNELS_SETUP Enum choice(const mkb::Op& op, const std::string& name, std::initializer_list<const char*> options) {
  const std::string given = op.attr<std::string>(name, *options.begin());
  for (const char* const& option : options) {
    if (given == option) return static_cast<Enum>(&option - options.begin());
  }
  throw std::invalid_argument("this kernel does not know the " + name + " '" + given + "'");
}

// The values of an integer input such as axes or pads, or `fallback` where the node omits it.
KERNELS_SETUP inline Shape constant_integers(const mkb::Op& op, int index, Shape fallback = {}) {
  if (!op.has_input(index)) return fallback;
  require(op.input(index).is_constant(), "an input that gives axes, bounds or sizes must be constant");
  const int32_t* values = input<int32_t>(op, index);
  return Shape(values, values + op.input(index).size());
}

// Whether the tensor's elements are of type Real, and not integers or booleans.
inline bool holds_floats(const mkb::Tensor& tensor) {
  return tensor.dtype() == (sizeof(mkb::Real) == 2 ? mkb::DType::Float16 : mkb::DType::Float32);
}

inline void refuse_bytes(const mkb::Tensor& tensor) {
  const mkb::DType type = tensor.dtype();
  require(type != mkb::DType::Int8 && type != mkb::DType::UInt8 && type != mkb::DType::Int4,
          "this kernel does not take int8, uint8 or int4");
}

// The element types that an operator takes. Booleans count as integers.
enum Types { kFloats, kIntegers, kAnyType };

// Calls fn with a zero of the tensor's element type.
template <Types Takes = kAnyType, class Fn>
void with_element_type(const mkb::Tensor& tensor, Fn fn) {
  const bool is_float = holds_floats(tensor);
  refuse_bytes(tensor);
  if constexpr (Takes == kFloats) {
    require(is_float, "this kernel takes floats, not integers");
    fn(mkb::Real{});
  } else if constexpr (Takes == kIntegers) {
    require(!is_float, "this kernel takes integers or booleans, not floats");
    fn(int32_t{});
  } else {
    is_float ? fn(mkb::Real{}) : fn(int32_t{});
  }
}

// For code that only moves elements. Calls fn with a zero of a type as wide as the tensor's: integers travel as floats,
// unchanged, so at fp32 one copy of the code serves all.
template <class Fn>
void with_element_width(const mkb::Tensor& tensor, Fn fn) {
  refuse_bytes(tensor);
  if constexpr (sizeof(mkb::Real) != sizeof(float)) {
    if (holds_floats(tensor)) return fn(mkb::Real{});
  }
  fn(float{});
}

}  // namespace kernels
