// A channels-last convolution by Winograd's method. Each thread takes a block of tiles to its points, multiplies each
// point's rows by that point's filters, and takes the products back to pixels.
#pragma once

#include <atomic>

#include "pixels.hpp"
#include "sharing.hpp"
#include "winograd_tiles.hpp"

namespace kernels::layers {

class WinogradConvolution {
 public:
  KERNELS_SETUP WinogradConvolution(const ConvolutionSpec& spec, const WinogradTiles& tiles, int threads)
      : s_(spec), t_(tiles), filters_(*spec.weights, tiles), threads_(threads) {
    const int64_t inputs = s_.weights->inputs, widest = round_up(std::max(inputs, s_.weights->outputs), kRealLanes);
    const int64_t tile_bytes = t_.points() * widest * sizeof(Real);
    block_ = std::clamp<int64_t>(kBlockBytes / tile_bytes / kBandRows, 3, 10) * kBandRows;
    block_ = std::min(block_, s_.output.batch * t_.count());
    const int64_t rows = block_ + (t_.across.pieces() - 1) * (block_ / t_.across.tiles + 2);
    // An odd number of lines spreads a tile's points over the cache's sets.
    point_step_ = whole_lines(rows * widest) | kCacheLineOf<Real>;
    chunk_ = std::clamp<int64_t>(kChunkBytes / tile_bytes, 1, rows);
    halfway_ = whole_lines(chunk_ * t_.points() * widest + t_.down.points() * kCacheLineOf<Real> * 2);
    share_ = (t_.points() + 1) * point_step_ + halfway_ + whole_lines(chunk_ * t_.across.outputs() * widest);
  }

  int64_t scratch() const { return threads_ * share_; }

  // Returns false if a product was not finite. It has then spread to pixels that it does not belong to.
  bool run(const mkb::Op& op, const ConvolutionTensors& tensors, Real* scratch) const {
    const int64_t tiles = s_.output.batch * t_.count(), panels = filters_.at(0).panels();
    const int workers = worker_count(op, tiles * panels, t_.points() * s_.weights->inputs * kPanelColumns / 8);
    // With few tiles, the weights are most of the traffic, so threads share those out and each transforms the input.
    const bool by_panel = tiles < 2 * kBandRows * workers && panels >= workers;
    std::atomic<bool> finite = true;
    share_product(op, workers, by_panel, tiles, panels, [&](const ProductShare& own) {
      Real* points = scratch + own.worker * share_;
      const int64_t columns =
          std::min(own.panel_end * kPanelColumns, filters_.at(0).columns) - own.panel * kPanelColumns;
      const Block block{tensors, own.panel, columns, points, points + (t_.points() + 1) * point_step_};
      for (int64_t tile = own.row, count; tile < own.row_end; tile += count) {
        count = next_block(own.row_end - tile, block_);
        if (!make_block(block, tile, tile + count)) finite = false;
      }
    });
    return finite;
  }

 private:
  static constexpr int64_t kBlockBytes = kSecondCacheBytes * 3 / 8, kChunkBytes = kFirstCacheBytes * 3 / 4;

  // A point's products take the place of the point before it, which is still in the nearest cache.
  struct Block {
    const ConvolutionTensors& tensors;
    int64_t panel, columns;  // The first of the thread's panels, and the width of them all.
    Real* points;
    Real* halfway;  // For a chunk that has been transformed along one axis.
  };

  // Neighbouring tiles of one row of tiles.
  struct Chunk {
    int64_t item, row_phase, row, column_phase, column, count;
    int64_t slot;  // The first tile's row in the block's products.
  };

  // Calls fn(chunk) for the tiles [tile, end), and for `extra` more at the end of each row. Returns the slots taken.
  template <class Fn>
  int64_t for_each_chunk(int64_t tile, int64_t end, int64_t extra, Fn fn) const {
    int64_t slot = 0;
    for (int64_t run; tile < end; tile += run, slot += run + t_.across.pieces() - 1) {
      int64_t rest = tile;
      const auto digit = [&](int64_t base) { return std::exchange(rest, rest / base) % base; };
      const int64_t column = digit(t_.across.tiles), column_phase = digit(t_.across.dilation);
      const int64_t row = digit(t_.down.tiles), row_phase = digit(t_.down.dilation);
      run = std::min(end - tile, t_.across.tiles - column);
      for (int64_t i = 0; i < run + extra; i += chunk_) {
        fn(Chunk{rest, row_phase, row, column_phase, column + i, std::min(chunk_, run + extra - i), slot + i});
      }
    }
    return slot;
  }

  bool make_block(const Block& b, int64_t tile, int64_t end) const {
    const int64_t extra = t_.across.pieces() - 1;
    const int64_t rows = for_each_chunk(tile, end, extra, [&](const Chunk& c) { make_points(b, c); }) - extra;
    RowProduct p;
    p.left_stride = s_.weights->inputs, p.result_stride = b.columns;
    for (int point = 0, points = t_.points(); point < points; ++point) {
      const PackedMatrix& next = filters_.at(point + 1 < points ? point + 1 : 0);
      p.right = filters_.at(point);
      p.right.data = p.right.panel(b.panel), p.right.bias += b.panel * kPanelColumns, p.right.columns = b.columns;
      p.result = b.points + point * point_step_, p.left = p.result + point_step_;
      p.upcoming = next.panel(b.panel), p.upcoming_size = next.depth * b.columns;
      multiply(p, rows);
    }
    Reals check{};
    for_each_chunk(tile, end, 0, [&](const Chunk& c) { check += make_pixels(b, c); });
    return !has_nan(check);
  }

  void make_points(const Block& b, const Chunk& c) const {
    const TiledAxis &down = t_.down, &across = t_.across;
    const int64_t channels = s_.weights->inputs, tile_step = across.outputs() * across.stride;
    const int64_t span = (c.count - 1) * tile_step + across.points();
    const int64_t line = whole_lines(span * channels) | kCacheLineOf<Real>;
    const int64_t y = down.first_sample(c.row_phase, c.row), x = across.first_sample(c.column_phase, c.column);
    const PlacesInside rows(y, down.dilation, down.points(), down.image);
    PlacesInside columns(x, across.dilation, span, across.image);
    if (rows.count() == 0) columns.end = columns.begin;
    const int64_t first = (c.item * down.image + y) * across.image + x + columns.begin * across.dilation;
    const Real* from = b.tensors.input + first * s_.input.stride;
    Real* to = b.halfway + columns.begin * channels;
    WinogradPass pass{columns.count(),
                      channels,
                      across.dilation * s_.input.stride,
                      channels,
                      down.dilation * s_.input.row_stride(),
                      line};
    if (pass.count > 0 && down.scheme == 0) {
      stage_pixels({from, pass.from_stride, to, channels, pass.count, channels}, s_.input_activation);
    } else if (pass.count > 0) {
      if (pass.from_stride == channels) pass.channels *= pass.count, pass.count = 1;
      down.to_points[rows.count() < down.points()](pass, from, to, rows.begin, rows.end);
    }
    pass = {c.count, channels, tile_step * channels, channels, channels, point_step_};
    for (int row = 0; row < down.points(); ++row) {
      Real* samples = b.halfway + row * line;
      clear_pixels(samples, columns.begin * channels);
      clear_pixels(samples + columns.end * channels, (span - columns.end) * channels);
      across.to_points[0](pass, samples, b.points + (1 + row * across.points()) * point_step_ + c.slot * channels, 0,
                          0);
    }
  }

  Reals make_pixels(const Block& b, const Chunk& c) const {
    const TiledAxis &down = t_.down, &across = t_.across;
    const int64_t y = down.first_output(c.row_phase, c.row), x = across.first_output(c.column_phase, c.column);
    const int64_t rows = PlacesInside(y, down.dilation, down.outputs(), down.positions).end;
    const int64_t pixels = PlacesInside(x, across.dilation, c.count * across.outputs(), across.positions).end;
    const int64_t first = b.panel * kPanelColumns, run = c.count * b.columns;
    const Real* products = b.points + c.slot * b.columns;
    int64_t step = point_step_;
    Reals check{};
    if (down.scheme != 0) {
      const int64_t points = across.points();
      check = down.to_outputs({points, run, step, run, points * step, points * run}, products, b.halfway);
      products = b.halfway, step = run;
    }
    Real* sums = b.halfway + halfway_;
    Epilogue e = s_.epilogue;
    e.operand_stride *= across.dilation;
    for (int64_t row = 0; row < rows && pixels > 0; ++row, products += across.points() * step) {
      check += across.to_outputs({c.count, b.columns, b.columns, across.outputs() * b.columns, step, b.columns},
                                 products, sums);
      const int64_t pixel = (c.item * down.positions + y + row * down.dilation) * across.positions + x;
      if (e.combine) e.operand = b.tensors.operand + pixel * s_.epilogue.operand_stride + first;
      finish_pixels({sums, b.columns, b.tensors.output + pixel * s_.output.stride + first,
                     across.dilation * s_.output.stride, pixels, std::min(b.columns, s_.weights->outputs - first)},
                    e);
    }
    return check;
  }

  ConvolutionSpec s_;
  WinogradTiles t_;
  WinogradFilters filters_;
  int threads_;
  int64_t block_, chunk_;                 // In tiles.
  int64_t point_step_, halfway_, share_;  // In Reals. The last is all of one thread's scratch memory.
};

}  // namespace kernels::layers
