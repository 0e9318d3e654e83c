// What the baseline needs of ncnn. Its wheel offers that only through Python, and its Android release as a library.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ncnn {

// ncnn's tensor, with its members as engines/ncnn/releases.py's version has them. The outermost axis of each item of
// the batch is packed: `elempack` of its entries lie together, in one element of `elemsize` bytes.
struct Mat {
  char* data;
  int* refcount;
  size_t elemsize;
  int elempack;
  void* allocator;
  int dims, w, h, d, c;
  size_t cstep;  // The elements from one channel to the next.
  int n;
  size_t nstep;  // The elements from one item of the batch to the next.
};

// engines/ncnn/child.py has the other end. Each function returns 0 if it fails.
struct Binding {
  // Returns 1 for a type of layer that takes only unpacked tensors, and 2 for one that takes packed ones.
  int (*layer)(const char* type);
  int (*load)(const char* graph, const char* weights, size_t weight_bytes, int threads, int halves);
  // Starts a new inference.
  int (*begin)();
  // Makes a tensor with the sizes in `mat`, and fills in the rest of `mat`. The inference becomes the tensor's only
  // owner, so that a layer may work in place, as it does in a network.
  int (*input)(const char* blob, Mat* mat);
  // Computes a blob, if that is still to do, and leaves it packed. Describes it in `mat`, unless that is null.
  int (*extract)(const char* blob, Mat* mat);
};

}  // namespace ncnn
