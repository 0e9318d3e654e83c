// softmax(scale * q * k' + mask) * v, made for a block of queries at a time, so that the scores stay in the cache.
#pragma once

#include "../shared/offsets.hpp"
#include "few_rows.hpp"
#include "heads.hpp"
#include "product.hpp"
#include "scores.hpp"

namespace kernels::layers {

struct AttentionShape {
  // Query head h uses key and value head h / (heads / key_heads).
  int64_t batch = 1, heads = 1, key_heads = 1, queries = 0, keys = 0, depth = 0, value_depth = 0;
  HeadStrides q;     // [batch, heads, queries, depth], with dense columns.
  HeadStrides k;     // [batch, key_heads, keys, depth], with any strides, so it may lie transposed.
  HeadStrides v;     // [batch, key_heads, keys, value_depth], likewise.
  HeadStrides mask;  // [batch, heads, queries, keys], with any strides.
  HeadStrides out;   // [batch, heads, queries, value_depth], with dense columns.
  float scale = 1;
  bool zero_for_nan = false;  // Whether a row of the softmax that would be NaN, as a fully masked one, is zero.
};

class Attention {
 public:
  Attention() = default;

  KERNELS_SETUP Attention(const mkb::Op& op, const AttentionShape& shape) : s_(shape) {
    require(s_.key_heads > 0 && s_.heads % s_.key_heads == 0, "the query heads must be a multiple of the key heads");
    require((s_.q.column == 1 || s_.depth <= 1) && (s_.out.column == 1 || s_.value_depth <= 1),
            "attention needs dense rows of queries and of results");
    rows_ = s_.heads / s_.key_heads * s_.queries;
    const auto has_dense_axis = [](const HeadStrides& strides) { return strides.row == 1 || strides.column == 1; };
    packs_ = rows_ > kMostUnpackedRows || !has_dense_axis(s_.k) || s_.v.column != 1;
    query_step_ = room(s_.depth), score_step_ = room(s_.keys), result_step_ = room(s_.value_depth);
    const int64_t bands = std::clamp<int64_t>(kScoreBlock / (score_step_ * kBandRows), kFewestBands, kMostBands);
    block_rows_ = packs_ ? even_part(divide_up(rows_, kBandRows), bands) * kBandRows : kMostUnpackedRows;
    blocks_ = divide_up(rows_, block_rows_);
    const int64_t cost = s_.keys * (s_.depth + s_.value_depth) * (4 + std::min(rows_, block_rows_)) / 8;
    workers_ = worker_count(op, s_.batch * s_.key_heads * blocks_, cost);
    keys_size_ = packs_ ? room(PackedMatrix::size(s_.depth, s_.keys)) : 0;
    values_size_ = packs_ ? room(PackedMatrix::size(s_.keys, s_.value_depth)) : 0;
    worker_size_ = keys_size_ + values_size_ + block_rows_ * (query_step_ + score_step_ + result_step_);
  }

  int64_t scratch() const { return workers_ * worker_size_; }

  // The mask may be null.
  __attribute__((noinline)) void run(const mkb::Op& op, const Real* q, const Real* k, const Real* v, const Real* mask,
                                     Real* out, Real* scratch) const {
    const int64_t items = s_.batch * s_.key_heads * blocks_;
    op.parallel_for(workers_, [&](int64_t worker) __attribute__((noinline)) {
      Real *keys = scratch + worker * worker_size_, *values = keys + keys_size_;
      const int64_t begin = items * worker / workers_, end = items * (worker + 1) / workers_;
      for (int64_t item = begin; item < end; ++item) {
        const int64_t batch = item / blocks_ / s_.key_heads, head = item / blocks_ % s_.key_heads;
        const Real *head_k = k + s_.k.at(batch, head), *head_v = v + s_.v.at(batch, head);
        const int64_t row = item % blocks_ * block_rows_;
        if (packs_ && (row == 0 || item == begin)) {
          pack_matrix(head_k, s_.k.column, s_.k.row, s_.depth, s_.keys, keys);
          pack_matrix(head_v, s_.v.row, s_.v.column, s_.keys, s_.value_depth, values);
        }
        Operands operands{q, packs_ ? keys : head_k, packs_ ? values : head_v, mask, out, nullptr, nullptr};
        if (head + 1 < s_.key_heads && s_.k.column == 1) {
          operands.next_k = head_k + s_.k.head, operands.next_v = head_v + s_.v.head;
        }
        attend(operands, batch, head, row, values + values_size_);
      }
    });
  }

 private:
  static constexpr int64_t kMostUnpackedRows = 6, kFewestBands = 4, kMostBands = 8;
  static constexpr int64_t kScoreBlock = kFirstCacheBytes / 2 / sizeof(Real);
  static constexpr int64_t kKeyBlock = kFirstCacheBytes * 3 / 4 / sizeof(Real);

  struct Operands {
    const Real *q, *keys, *values, *mask;  // Keys and values are those of one head.
    Real* out;
    const Real *next_k, *next_v;  // Those that will be packed next. May be absent.
  };

  // The elements need not exist.
  static void fetch(const Real* base, int64_t first, int64_t count) {
    const uintptr_t start = reinterpret_cast<uintptr_t>(base) + first * sizeof(Real);
#pragma GCC unroll 1
    for (uintptr_t at = start; at < start + count * sizeof(Real); at += 64) {
      __builtin_prefetch(reinterpret_cast<const void*>(at), 0, 2);
    }
  }

  // An odd number of cache lines, so that rows do not compete for the same sets of a cache.
  static int64_t room(int64_t elements) { return (divide_up(elements, kCacheLineOf<Real>) | 1) * kCacheLineOf<Real>; }

  // One block of rows. The queries of all heads that share these keys count as one list of rows.
  void attend(const Operands& o, int64_t batch, int64_t key_head, int64_t first, Real* queries) const {
    constexpr int kMostRows = kMostBands * kBandRows;
    Real *scores = queries + block_rows_ * query_step_, *results = scores + block_rows_ * score_step_;
    const int64_t rows = std::min(block_rows_, rows_ - first);
    const Real* masks[kMostRows];
    Real* outs[kMostRows];
    int64_t head = key_head * (s_.heads / s_.key_heads) + first / s_.queries, query = first % s_.queries;
    int64_t keys = o.mask && s_.mask.column == 1 ? 0 : s_.keys;
    for (int64_t r = 0; r < rows; ++r) {
      scale_query(o.q + s_.q.at(batch, head, query), queries + r * query_step_);
      masks[r] = o.mask ? o.mask + s_.mask.at(batch, head, query) : nullptr;
      outs[r] = o.out + s_.out.at(batch, head, query);
      if (keys < s_.keys && (r == 0 || masks[r] != masks[r - 1]))
        keys = std::max(keys, visible_keys(masks[r], s_.keys));
      if (++query == s_.queries) query = 0, ++head;
    }
    find_scores(queries, o.keys, rows, keys, scores);
    Reals peaks[kMostRows];
    float factors[kMostRows];
    for (int64_t r = 0; r < rows; ++r) peaks[r] = mask_scores(scores + r * score_step_, keys, masks[r], s_.mask.column);
    for (int64_t r = 0; r < rows; ++r) {
      if (!kNeon && packs_) {  // The exponentials leave the memory idle.
        fetch(outs[r], 0, s_.value_depth);
        fetch(o.q, s_.q.at(batch, head, query + r), s_.depth);
        if (const int64_t key = first + r; o.next_k && key < s_.keys) {
          fetch(o.next_k, key * s_.k.row, s_.depth), fetch(o.next_v, key * s_.v.row, s_.value_depth);
        }
      }
      factors[r] = keys > 0 ? weigh_scores(scores + r * score_step_, keys, peaks[r]) : 1;
      if (KERNELS_RARELY(factors[r] != factors[r]) && s_.zero_for_nan) {
        std::fill_n(scores + r * score_step_, keys, Real(0));
        factors[r] = 1;
      }
    }
    weigh_values(scores, o.values, rows, keys, results);
    for (int64_t r = 0; r < rows; ++r) {
      const Reals factor = reals(factors[r]);
      for_each_vector<Real>(s_.value_depth, [=, from = results + r * result_step_, to = outs[r]](int64_t i, auto lanes)
                                                KERNELS_INLINE { store(to + i, load(from + i) * factor, lanes); });
    }
  }

  void scale_query(const Real* from, Real* to) const {
    for_each_vector<Real>(s_.depth, [=, scale = s_.scale](int64_t i, auto lanes)
                                        KERNELS_INLINE { store(to + i, scaled(load(from + i, lanes), scale)); });
  }

  void find_scores(const Real* queries, const Real* keys, int64_t rows, int64_t count, Real* scores) const {
    if (!packs_) {
      return multiply(FewRows{queries, query_step_, keys, s_.k.column, s_.k.row, s_.depth, count, scores, score_step_},
                      rows);
    }
    RowProduct p;
    p.left = queries, p.left_stride = query_step_, p.result = scores, p.result_stride = score_step_;
    // The exponential magnifies a score's rounding, most of all for the largest scores, so their sums are kept short.
    p.longest_sum = round_up(even_part(s_.depth, 24), kRealLanes);
    p.right = {keys, nullptr, s_.depth, round_up(s_.keys, kRealLanes)};
    const int64_t panels = divide_up(count, kPanelColumns);
    const int64_t part = even_part(panels, kKeyBlock / (query_step_ * kPanelColumns));
    for (int64_t panel = 0; panel < panels; panel += part) multiply(p, 0, rows, panel, std::min(panel + part, panels));
  }

  void weigh_values(const Real* weights, const Real* values, int64_t rows, int64_t count, Real* results) const {
    if (!packs_) {
      return multiply(FewRows{weights, score_step_, values, s_.v.row, 1, count, s_.value_depth, results, result_step_},
                      rows);
    }
    const Segment visible{0, count};
    RowProduct p;
    p.left = weights, p.left_stride = score_step_, p.result = results, p.result_stride = result_step_;
    p.segments = &visible, p.segment_count = 1;
    p.right = {values, nullptr, s_.keys, round_up(s_.value_depth, kRealLanes)};
    for (int64_t panel = 0; panel < p.right.panels(); ++panel) multiply(p, 0, rows, panel, panel + 1);
  }

  AttentionShape s_;
  int64_t rows_ = 0, block_rows_ = 0, blocks_ = 0;  // For each key head.
  bool packs_ = false;
  int workers_ = 0;
  int64_t query_step_ = 0, score_step_ = 0, result_step_ = 0, keys_size_ = 0, values_size_ = 0, worker_size_ = 0;
};

}  // namespace kernels::layers
