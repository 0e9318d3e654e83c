// Where the rows of a tensor of attention heads lie.
#pragma once

#include "../shared/vector.hpp"

namespace kernels::layers {

// The strides of a tensor [batch, heads, rows, columns]. A stride of zero broadcasts.
struct HeadStrides {
  int64_t batch = 0, head = 0, row = 0, column = 1;

  int64_t at(int64_t in_batch, int64_t in_head, int64_t in_row = 0) const {
    return in_batch * batch + in_head * head + in_row * row;
  }
};

}  // namespace kernels::layers
