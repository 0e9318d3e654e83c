// How a convolution's products are shared among threads, and cut into blocks of rows.
#pragma once

#include "product.hpp"

namespace kernels::layers {

// One thread's part of a product.
struct ProductShare {
  int64_t worker, row, row_end, panel, panel_end;
};

// Calls fn(share) for each worker. They share out either the panels or the rows.
template <class Fn>
void share_product(const mkb::Op& op, int workers, bool by_panel, int64_t rows, int64_t panels, Fn fn) {
  op.parallel_for(workers, [&](int64_t worker) __attribute__((noinline)) {
    const int64_t all = by_panel ? panels : rows, begin = all * worker / workers, end = all * (worker + 1) / workers;
    fn(by_panel ? ProductShare{worker, 0, rows, begin, end} : ProductShare{worker, begin, end, 0, panels});
  });
}

// The rows of the next block, so that those left make even blocks of whole bands, none of more than `most` rows.
inline int64_t next_block(int64_t left, int64_t most) {
  return left <= most ? left : std::min(most, round_up(divide_up(left, divide_up(left, most)), kBandRows));
}

}  // namespace kernels::layers
