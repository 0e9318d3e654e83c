// A depthwise convolution together with the pointwise ones before and after it. The wide images between them are made
// a few rows at a time, and never leave the cache.
#pragma once

#include "convolution.hpp"
#include "pooling.hpp"

namespace kernels::layers {

// Either pointwise layer may be absent. Only the last layer may have an operand. The pixel strides of the images
// between the layers are ignored.
struct InvertedResidualSpec {
  std::optional<ConvolutionSpec> expansion;
  ConvolutionSpec depthwise;
  std::optional<ConvolutionSpec> projection;
  // Without a projection, the means of the output's channels can be made too. This is from one item's to the next.
  int64_t means_stride = 0;
};

class InvertedResidual {
 public:
  // Whether these layers can run together, and gain by it. If not, run each as a Convolution.
  KERNELS_SETUP static bool suits(const InvertedResidualSpec& s, int threads) {
    const auto plain = [](const std::optional<ConvolutionSpec>& layer) { return !layer || is_plain_product(*layer); };
    if (!DepthwiseConvolution::takes(s.depthwise) || !plain(s.expansion) || !plain(s.projection)) return false;
    if ((s.expansion && s.expansion->epilogue.combine) || (s.projection && s.depthwise.epilogue.combine)) return false;
    if ((s.projection && s.means_stride) || (!s.expansion && !s.projection && !s.means_stride)) return false;
    if (s.expansion && suits_strassen(*s.expansion)) return false;
    const Image &wide = s.depthwise.input, &made = s.depthwise.output;
    // Each thread expands the rows that it shares with its neighbour for itself.
    const int64_t shared = s.expansion ? (s.depthwise.window.rows.taps - 1) * s.depthwise.window.rows.dilation : 1;
    const bool divides =
        made.batch * wide.height >= 6 * shared * (threads - 1) && made.batch * made.height >= 4 * threads;
    return divides && wide.pixels() * wide.channels * sizeof(Real) > kSmallImageBytes * threads;
  }

  KERNELS_SETUP InvertedResidual(const InvertedResidualSpec& spec, int threads)
      : s_(with_inner_strides(spec)), depthwise_(checked(s_.depthwise)), sums_(s_.depthwise.output, threads) {
    const WindowAxis& down = s_.depthwise.window.rows;
    const Image &wide = s_.depthwise.input, &made = s_.depthwise.output;
    // A band has enough pixels to fill the tiles of a product, and to pay for a pass over its weights.
    band_ = std::min(divide_up(kBandPixels, made.width), made.height);
    if (s_.expansion) {
      expansion_ = direct_matrix(*checked(*s_.expansion).weights);
      ring_ = round_up((band_ - 1) * down.stride + (down.taps - 1) * down.dilation + 1, band_ * down.stride);
      ring_size_ = whole_lines(ring_ * wide.row_stride());
    }
    if (s_.projection) projection_ = direct_matrix(*checked(*s_.projection).weights);
    share_ = ring_size_ + (s_.projection ? whole_lines(band_ * made.row_stride()) : 0);
    shares_ = threads * share_;
  }

  int64_t scratch() const { return shares_ + (s_.means_stride ? sums_.scratch() : 0); }

  __attribute__((noinline)) void run(const mkb::Op& op, const ConvolutionTensors& tensors, Real* scratch,
                                     Real* means = nullptr) const {
    const Image& made = s_.depthwise.output;
    Real* sums = s_.means_stride ? scratch + shares_ : nullptr;
    if (sums) sums_.clear(sums);
    parallel_ranges(
        op, made.batch * made.height, 8 * made.width * made.channels, [&](int64_t row, int64_t end, int worker) {
          for (int64_t count; row < end; row += count) {
            count = std::min(end - row, made.height - row % made.height);
            make_rows(tensors, row / made.height, row % made.height, count, worker, scratch + worker * share_, sums);
          }
        });
    if (sums) sums_.write_means(sums, means, s_.means_stride);
  }

 private:
  static constexpr size_t kSmallImageBytes = kSecondCacheBytes / 2;
  static constexpr int64_t kBandPixels = 96;

  static InvertedResidualSpec with_inner_strides(InvertedResidualSpec s) {
    if (s.expansion) s.depthwise.input.stride = s.depthwise.input.channels;
    if (s.projection) s.depthwise.output.stride = s.depthwise.output.channels;
    return s;
  }

  void make_rows(const ConvolutionTensors& t, int64_t item, int64_t row, int64_t count, int worker, Real* ring,
                 Real* sums) const {
    const WindowAxis& down = s_.depthwise.window.rows;
    const Image &wide = s_.depthwise.input, &made = s_.depthwise.output;
    const Image& given = s_.expansion ? s_.expansion->input : wide;
    const Real* image = t.input + item * given.area() * given.stride;
    const int64_t reach = (down.taps - 1) * down.dilation + 1, end = row + count;
    // The ring is turned so that each band after the first adds rows that do not wrap around.
    const int64_t turn = ring_ * (end * down.stride + reach) - ((row - 1) * down.stride - down.pad + reach);
    const auto ring_row = [&](int64_t place) { return (place + turn) % ring_; };
    const auto source = [&](int64_t place) {
      return s_.expansion ? ring + ring_row(place) * wide.row_stride() : image + place * wide.row_stride();
    };
    for (int64_t expanded = 0, rows; row < end; row += rows) {
      rows = std::min(band_, end - row);
      const int64_t needed = std::min((row + rows - 1) * down.stride - down.pad + reach, down.image);
      expanded = std::max(expanded, row * down.stride - down.pad);
      for (int64_t more; s_.expansion && expanded < needed; expanded += more) {
        more = std::min(needed - expanded, ring_ - ring_row(expanded));
        multiply_pixels(expansion_, image + expanded * given.row_stride(), given.stride, more * given.width,
                        ring + ring_row(expanded) * wide.row_stride(), wide.stride, s_.expansion->epilogue);
      }
      const int64_t pixel = (item * made.height + row) * made.width;
      Real* band = s_.projection ? ring + ring_size_ : t.output + pixel * made.stride;
      Epilogue last = (s_.projection ? *s_.projection : s_.depthwise).epilogue;
      if (last.combine) last.operand = t.operand + pixel * last.operand_stride;
      for (int64_t i = 0; i < rows; ++i) {
        const Real* operand = last.combine ? last.operand + i * made.width * last.operand_stride : nullptr;
        depthwise_.make_row(row + i, source, band + i * made.row_stride(), operand);
        if (sums) sums_.add(band + i * made.row_stride(), made.width, item, worker, sums);
      }
      if (s_.projection) {
        const int64_t stride = s_.projection->output.stride;
        multiply_pixels(projection_, band, made.stride, rows * made.width, t.output + pixel * stride, stride, last);
      }
    }
  }

  static void multiply_pixels(const PackedMatrix& weights, const Real* from, int64_t from_stride, int64_t pixels,
                              Real* to, int64_t to_stride, const Epilogue& epilogue) {
    RowProduct product;
    product.left = from, product.left_stride = from_stride, product.right = weights;
    product.result = to, product.result_stride = to_stride, product.epilogue = epilogue;
    multiply_by_panels(product, pixels, 0, weights.panels());
  }

  InvertedResidualSpec s_;
  DepthwiseConvolution depthwise_;
  ChannelSums sums_;
  PackedMatrix expansion_, projection_;
  int64_t band_, ring_ = 1;                 // In rows.
  int64_t ring_size_ = 0, share_, shares_;  // In Reals. A share is one thread's ring and band.
};

}  // namespace kernels::layers
