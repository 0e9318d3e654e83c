// Finds how MNN stores one of a session's tensors, which depends on the CPU and which MNN does not tell. Each
// function gives the tensor known memory, and sees what MNN copies out of it.
#pragma once

#include <numeric>

#include "baseline/mnn_abi.hpp"
#include "protocol/worker_config.hpp"

namespace mkb {

// Returns what MNN reads from `memory` if the tensor has `batch` elements, one for each index of its first axis.
inline const float* read_as(MNN::Tensor& tensor, void* memory, int batch) {
  const std::vector<MNN::Tensor::Dimension> shape(tensor.dimensions, tensor.dimensions + tensor.rank);
  for (int axis = 0; axis < tensor.rank; ++axis) tensor.dimensions[axis].extent = axis == 0 ? batch : 1;
  tensor.host = static_cast<char*>(memory);
  const MNN::Tensor* copy = MNN::Tensor::createHostTensorFromDevice(&tensor, true);
  std::copy(shape.begin(), shape.end(), tensor.dimensions);
  return reinterpret_cast<const float*>(copy->host);
}

constexpr uint16_t kHalfOfOne = 0x3C00;
constexpr int kHostPack = 4;

inline bool holds_halves(MNN::Tensor& tensor) {
  uint16_t memory[4 * Packing::kWidest] = {kHalfOfOne};
  return *read_as(tensor, memory, 1) == 1;
}

// Returns how many channels a packed tensor has together, by where its second pack came from. A host tensor always has
// packs of four.
inline int pack_of(MNN::Tensor& tensor, bool halves) {
  constexpr int kHalfSteps = 1024;  // From 1 to 2.
  if (halves) {
    uint16_t places[4 * Packing::kWidest];
    std::iota(std::begin(places), std::end(places), kHalfOfOne);
    return (read_as(tensor, places, 2)[kHostPack] - 1) * kHalfSteps;
  }
  float places[2 * Packing::kWidest];
  std::iota(std::begin(places), std::end(places), 0.0f);
  return read_as(tensor, places, 2)[kHostPack];
}

// The same for an input of bytes. A quantized output cannot be asked, since MNN would copy it out as floats.
inline int pack_of_bytes(MNN::Tensor& input) {
  int8_t places[4 * Packing::kWidest];
  std::iota(std::begin(places), std::end(places), 0);
  return reinterpret_cast<const int8_t*>(read_as(input, places, 2))[kHostPack];
}

// Returns whether MNN has a quantized tensor offset by 128. It has all of them unsigned on x86, and signed on Arm.
inline bool is_offset(const Element& element) {
  constexpr int64_t kOnnxUint8 = 2;
#ifdef __x86_64__
  return element.onnx_type != kOnnxUint8;
#else
  return element.onnx_type == kOnnxUint8;
#endif
}

}  // namespace mkb
