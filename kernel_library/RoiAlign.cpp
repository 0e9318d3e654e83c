#include "shared/copy.hpp"
#include "shared/parallel.hpp"
#include "shared/tensors.hpp"

namespace kernels {

// Every channel is sampled at the same places, so the image is turned channels-last and each lane takes a channel.
// That is done for one slice of the channels at a time, which stays in the cache while all the regions read it.
class RoiAlign : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const Shape &x = op.input(0).shape(), &y = op.output(0).shape();
    require(x.size() == 4 && volume(x, 2) > 0, "X must be a batch of two-dimensional images");
    require(op.input(1).size() == 4 * y[0] && op.input(2).size() == y[0], "each region needs a box and a batch index");
    const std::string mode = op.attr<std::string>("mode", "avg");
    require(mode == "avg" || mode == "max", "mode must be avg or max");
    averages_ = mode == "avg";
    half_pixel_ = op.attr<std::string>("coordinate_transformation_mode", "half_pixel") == "half_pixel";
    scale_ = op.attr<float>("spatial_scale", 1);
    sampling_ratio_ = op.attr<int64_t>("sampling_ratio", 0);
    images_ = x[0], channels_ = x[1], regions_ = y[0];
    down_ = {x[2], y[2], x[3] * kSlice, {}, {}};
    across_ = {x[3], y[3], kSlice, {}, {}};
    pixels_ = RealScratch(op.threads(), volume(x, 2) * kSlice);
    bins_ = RealScratch(op.threads(), volume(y, 2) * kSlice);
  }

  void run(const mkb::Op& op) override {
    const int32_t* image_of = input<int32_t>(op, 2);
    for (Axis* axis : {&down_, &across_}) axis->samples.clear(), axis->starts.assign(1, 0);
    for (int64_t region = 0; region < regions_; ++region) {
      require(0 <= image_of[region] && image_of[region] < images_, "a batch index is outside the batch");
      const Real* box = input(op, 1) + 4 * region;
      add_samples(across_, box[0], box[2]);
      add_samples(down_, box[1], box[3]);
    }
    const int64_t slices = divide_up(channels_, kSlice), size = down_.extent * across_.extent;
    const int64_t bins = down_.bins * across_.bins;
    parallel_items(op, images_ * slices, (size + 4 * regions_ * bins) * kSlice, [&](int64_t task, int worker) {
      const int64_t image = task / slices, first = task % slices * kSlice, count = std::min(kSlice, channels_ - first);
      if (std::find(image_of, image_of + regions_, image) == image_of + regions_) return;
      transpose(input(op, 0) + (image * channels_ + first) * size, size, count, size, pixels_[worker], kSlice);
      for (int64_t region = 0; region < regions_; ++region) {
        if (image_of[region] != image) continue;
        if (!averages_) {
          pool<false, Real>(pixels_[worker], region, bins_[worker]);
        } else if (0 < sampling_ratio_ && sampling_ratio_ <= 2) {  // Few enough terms to add in halves.
          pool<true, Real>(pixels_[worker], region, bins_[worker]);
        } else {
          pool<true, float>(pixels_[worker], region, bins_[worker]);
        }
        transpose(bins_[worker], kSlice, bins, count, output(op, 0) + (region * channels_ + first) * bins, bins);
      }
    });
  }

 private:
  static constexpr int64_t kSlice = 32;
  static constexpr float kMaxSamples = 1 << 16;

  struct Sample {
    int64_t offset;
    float weight;
  };

  // Bilinear weights are products of one weight for each axis, so the axes are worked out separately.
  struct Axis {
    int64_t extent, bins, stride;
    std::vector<Sample> samples;
    std::vector<size_t> starts;  // Where each bin of each region begins in `samples`.
  };

  void add_samples(Axis& axis, float low, float high) const {
    const float shift = half_pixel_ ? 0.5f : 0.f, start = low * scale_ - shift, length = high * scale_ - shift - start;
    const float bin_size = (half_pixel_ ? length : std::max(length, 1.f)) / axis.bins;
    const float count = sampling_ratio_ > 0 ? sampling_ratio_ : std::ceil(bin_size);
    require(count <= kMaxSamples, "a region is too large to sample");
    const float share = averages_ ? 1 / count : 1;
    for (int64_t bin = 0; bin < axis.bins; ++bin) {
      for (int i = 0; i < count; ++i) {
        const float place = start + bin * bin_size + (i + 0.5f) * bin_size / count;
        if (!(place >= -1 && place <= axis.extent)) {
          add_sample(axis, 0, 0);  // Outside the image a sample is zero, which can still be the maximum.
          continue;
        }
        const float inside = std::clamp<float>(place, 0, axis.extent - 1);
        const int64_t pixel = inside;
        add_sample(axis, pixel, (1 - (inside - pixel)) * share);
        add_sample(axis, std::min(pixel + 1, axis.extent - 1), (inside - pixel) * share);
      }
      axis.starts.push_back(axis.samples.size());
    }
  }

  // Close samples read the same pixels, and in an average their weights can be added up.
  void add_sample(Axis& axis, int64_t pixel, float weight) const {
    const size_t end = axis.samples.size(), recent = std::min<size_t>(end - axis.starts.back(), averages_ ? 2 : 0);
    for (size_t i = end - recent; i < end; ++i) {
      if (axis.samples[i].offset != pixel * axis.stride) continue;
      axis.samples[i].weight += weight;
      return;
    }
    axis.samples.push_back({pixel * axis.stride, weight});
  }

  // ONNX's maximum is over the weighted corners of all samples, not over their interpolated values.
  template <bool Averages, class Lane>
  void pool(const Real* pixels, int64_t region, Real* bins) const {
    constexpr int kStep = kLanesOf<Lane>, kVectors = kSlice / kStep;
    const size_t *rows = &down_.starts[region * down_.bins], *columns = &across_.starts[region * across_.bins];
    for (int64_t y = 0; y < down_.bins; ++y) {
      for (int64_t x = 0; x < across_.bins; ++x, bins += kSlice) {
        const bool empty = rows[y] == rows[y + 1] || columns[x] == columns[x + 1];
        Vector<Lane> totals[kVectors];
        unroll<kVectors>([&](int v) KERNELS_INLINE { totals[v] = splat<Lane>(Averages || empty ? 0 : -kInfinity); });
        for (size_t i = rows[y]; i < rows[y + 1]; ++i) {
          for (size_t j = columns[x]; j < columns[x + 1]; ++j) {
            const Sample row = down_.samples[i], column = across_.samples[j];
            const auto weight =
                kNeon ? splat<Lane>(row.weight * column.weight) : splat<Lane>(row.weight) * splat<Lane>(column.weight);
            unroll<kVectors>([&](int v) KERNELS_INLINE {
              const auto value = load_as<Lane>(pixels + row.offset + column.offset + v * kStep);
              totals[v] = Averages ? mul_add(weight, value, totals[v]) : max(totals[v], weight * value);
            });
          }
        }
        unroll<kVectors>([&](int v) KERNELS_INLINE { store_as(bins + v * kStep, totals[v]); });
      }
    }
  }

  bool averages_ = true, half_pixel_ = true;
  float scale_ = 1;
  int64_t sampling_ratio_ = 0, images_ = 0, channels_ = 0, regions_ = 0;
  Axis down_{}, across_{};
  RealScratch pixels_, bins_;
};

}  // namespace kernels

MKB_KERNEL(kernels::RoiAlign)
