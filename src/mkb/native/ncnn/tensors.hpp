// Copies between the arena's row-major tensors and ncnn's packed ones.
#pragma once

#include "ncnn_abi.hpp"
#include "protocol/arena.hpp"

namespace ncnn {

// Returns the widest pack that ncnn's layers would choose for this many entries.
inline int pack_for(int entries, [[maybe_unused]] bool halves) {
#ifdef __x86_64__
  int pack = __builtin_cpu_supports("avx512f") ? 16 : __builtin_cpu_supports("avx") ? 8 : 4;
#else
  int pack = halves ? 8 : 4;
#endif
  while (pack >= 4 && entries % pack) pack /= 2;
  return pack >= 4 ? pack : 1;
}

// Returns the sizes of a tensor whose items have `shape`, of one to four axes.
inline Mat sized(std::vector<int64_t> shape, int batch, int element_bytes, bool packed) {
  Mat mat{};
  mat.elempack = packed ? pack_for(shape[0], element_bytes == 2) : 1;
  mat.elemsize = element_bytes * mat.elempack;
  shape[0] /= mat.elempack;
  mat.n = batch, mat.dims = shape.size();
  mat.w = shape.back();
  mat.h = mat.dims > 1 ? shape[mat.dims - 2] : 1;
  mat.d = mat.dims > 3 ? shape[1] : 1;
  mat.c = mat.dims > 2 ? shape[0] : 1;
  return mat;
}

inline int64_t size_of(const Mat& mat) { return int64_t{mat.n} * mat.c * mat.d * mat.h * mat.w * mat.elempack; }

// Calls move(index in the tensor, row-major index) for each value.
template <class Move>
void visit(const Mat& mat, Move move) {
  const int64_t pack = mat.elempack, groups = mat.dims == 1 ? mat.w : mat.dims == 2 ? mat.h : mat.c;
  const int64_t area = size_of(mat) / (mat.n * groups * pack), step = mat.dims > 2 ? mat.cstep : area;
  for (int64_t item = 0; item < mat.n; ++item) {
    for (int64_t group = 0; group < groups; ++group) {
      const int64_t packed = (item * mat.nstep + group * step) * pack, plain = (item * groups + group) * pack * area;
      for (int64_t at = 0; at < area; ++at) {
        for (int64_t lane = 0; lane < pack; ++lane) move(packed + at * pack + lane, plain + lane * area + at);
      }
    }
  }
}

template <class From, class To>
void unpack(const Mat& mat, char* row_major) {
  const From* from = reinterpret_cast<const From*>(mat.data);
  visit(mat, [=, to = reinterpret_cast<To*>(row_major)](int64_t at, int64_t plain) { to[plain] = from[at]; });
}

template <class Bits>
void pack(const char* row_major, const Mat& mat) {
  const Bits* from = reinterpret_cast<const Bits*>(row_major);
  visit(mat, [=, to = reinterpret_cast<Bits*>(mat.data)](int64_t at, int64_t plain) { to[at] = from[plain]; });
}

inline void copy_in(const mkb::Slot& slot, const Mat& mat) {
  slot.spec->element.bytes == 2 ? pack<uint16_t>(slot.data, mat) : pack<uint32_t>(slot.data, mat);
}

inline void copy_out(const Mat& mat, const mkb::Slot& slot) {
  const mkb::TensorSpec& spec = *slot.spec;
  if (size_of(mat) != spec.size() || spec.size() == 0) {
    throw std::runtime_error("'" + spec.name + "' has " + std::to_string(size_of(mat)) + " elements, not " +
                             std::to_string(spec.size()));
  }
  const int64_t bytes = mat.elemsize / mat.elempack;
  if (bytes == 4 && spec.element.bytes == 4) return unpack<uint32_t, uint32_t>(mat, slot.data);
  if (bytes == 2 && spec.element.bytes == 2) return unpack<uint16_t, uint16_t>(mat, slot.data);
#ifdef __aarch64__
  if (bytes == 4 && spec.element.is_half()) return unpack<float, __fp16>(mat, slot.data);  // A layer that lacks fp16.
#endif
  throw std::runtime_error("'" + spec.name + "' has elements of " + std::to_string(bytes) + " bytes");
}

}  // namespace ncnn
