#include "shared/copy.hpp"
#include "shared/grid_taps.hpp"
#include "shared/parallel.hpp"

namespace kernels {

// Each point is a weighted sum of a few pixels, with the same weights in every channel. So the image is first turned to
// have its channels last, where a pixel is whole vectors and nothing has to be gathered.
class GridSample : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    const Shape& shape = op.input(0).shape();
    require(shape.size() == 4 || shape.size() == 5, "this kernel samples in two or three dimensions");
    axis_taps_ = GridTaps(op);
    extents_.assign(shape.rbegin(), shape.rend() - 2);
    channels_ = shape[1];
    pixels_ = volume(shape, 2);
    points_ = volume(op.output(0).shape(), 2);
    require(0 < pixels_ && pixels_ < INT32_MAX, "the image is empty, or too large for 32-bit offsets");
    for (size_t i = 0; i < extents_.size(); ++i) tap_count_ *= axis_taps_.count();
    // Turning the image does not pay when little of it is read, or when a vector would be nearly empty.
    turned_ = channels_ > 2 && points_ * tap_count_ * 2 >= pixels_;
    pitch_ = round_up(channels_, kRealLanes);
    if (turned_) image_ = RealScratch(1, (pixels_ + 1) * pitch_);
    sums_ = RealScratch(op.threads(), kGroup * pitch_);
  }

  void run(const mkb::Op& op) override {
    for (int64_t n = 0; n < op.input(0).shape()[0]; ++n) {
      const Real *x = input(op, 0) + n * channels_ * pixels_, *grid = input(op, 1) + n * points_ * extents_.size();
      Real* y = output(op, 0) + n * channels_ * points_;
      if (turned_) turn(op, x);
      parallel_items(op, divide_up(points_, kGroup), kGroup * pitch_ * tap_count_, [&](int64_t group, int worker) {
        const int64_t first = group * kGroup;
        const int count = std::min<int64_t>(kGroup, points_ - first);
        Tap taps[kMostTaps];
        for (int i = 0; i < count; i += kLanes) {
          const int lanes = std::min(kLanes, count - i);
          const auto sample = [&](auto bilinear) KERNELS_INLINE {
            find_taps<bilinear>(grid + (first + i) * extents_.size(), lanes, taps);
            turned_ ? blend_pixels<bilinear>(taps, sums_[worker] + i * pitch_)
                    : blend_planes(taps, x, lanes, y + first + i);
          };
          // With only four points in a vector, NEON needs the usual mode's loops unrolled.
          kNeon&& tap_count_ == 4 ? sample(std::bool_constant<kNeon>{}) : sample(std::false_type{});
        }
        if (turned_) transpose(sums_[worker], pitch_, count, channels_, y + first, points_);
      });
    }
  }

 private:
  static constexpr int kGroup = 64, kMostTaps = GridTaps::kMost * GridTaps::kMost * GridTaps::kMost;

  // Pixel -1 stays zero.
  Real* pixel(int64_t place) const { return image_[0] + (place + 1) * pitch_; }

  void turn(const mkb::Op& op, const Real* x) const {
    parallel_spans(op, pixels_, 2 * channels_, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin; first < end; first += kGroup) {
        transpose(x + first, pixels_, channels_, std::min<int64_t>(kGroup, end - first), pixel(first), pitch_);
      }
    });
  }

  template <class T>
  static Floats every_other(const T* from) {
    if constexpr (sizeof(T) == 2) {
      return gather(from, lane_numbers() * 2);
    } else {
      return load_even(from);
    }
  }

  // The taps of kLanes points: every combination of those of each axis.
  template <bool Bilinear>
  void find_taps(const Real* grid, int lanes, Tap* taps) const {
    const int rank = Bilinear ? 2 : extents_.size(), each = Bilinear ? 2 : axis_taps_.count();
    const Ints offsets = pad_lanes(lane_numbers() * rank, lanes, Ints{});
    taps[0] = {Ints{}, splat(1.f)};
    for (int axis = rank - 1, count = 1; axis >= 0; --axis, count *= each) {
      const int32_t extent = extents_[axis];
      Tap along[GridTaps::kMost];
      axis_taps_.find<Bilinear>(rank == 2 && lanes == kLanes ? every_other(grid + axis) : gather(grid + axis, offsets),
                                extent, along);
      for (int old = count - 1; old >= 0; --old) {
        const Ints place = taps[old].place;
        const Floats weight = taps[old].weight;
        for (int i = 0; i < each; ++i) {
          const Ints outside = (place | along[i].place) < 0;
          taps[old * each + i].place = (place * extent + along[i].place) | outside;
          taps[old * each + i].weight = weight * along[i].weight;
        }
      }
    }
  }

  template <bool Bilinear>
  void blend_pixels(const Tap* taps, Real* sums) const {
    const Real* image = pixel(0);
    const int64_t pitch = pitch_, count = Bilinear ? 4 : tap_count_;
    for (int lane = 0; lane < kLanes; ++lane) {
      int64_t channel = 0;
      const auto blend = [&](auto vectors) KERNELS_INLINE {
        for (; channel + vectors * kRealLanes <= pitch; channel += vectors * kRealLanes) {
          Reals totals[vectors] = {};
          for (int t = 0; t < count; ++t) {
            const Real* from = image + taps[t].place[lane] * pitch + channel;
            const Reals weight = reals(taps[t].weight[lane]);
            unroll<vectors>([&](int v) KERNELS_INLINE {
              const Reals values = load(from + v * kRealLanes);
              totals[v] = Bilinear && t == 0 ? values * weight : mul_add(values, weight, totals[v]);
            });
          }
          unroll<vectors>([&](int v)
                              KERNELS_INLINE { store(sums + lane * pitch + channel + v * kRealLanes, totals[v]); });
        }
      };
      if constexpr (kNeon) blend(std::integral_constant<int, 8>{});
      blend(std::integral_constant<int, 4>{});
      blend(std::integral_constant<int, 1>{});
    }
  }

  void blend_planes(const Tap* taps, const Real* x, int lanes, Real* y) const {
    for (int64_t channel = 0; channel < channels_; ++channel) {
      Floats total{};
      for (int t = 0; t < tap_count_; ++t) {
        const Floats values = gather(x + channel * pixels_, max(taps[t].place, Ints{}));
        total = mul_add(taps[t].place < 0 ? Floats{} : values, taps[t].weight, total);
      }
      store_floats(y + channel * points_, total, lanes);
    }
  }

  GridTaps axis_taps_;
  Shape extents_;  // In the grid's order, which starts with x.
  int64_t channels_ = 0, pixels_ = 0, points_ = 0, pitch_ = 0;
  int tap_count_ = 1;
  bool turned_ = false;
  RealScratch image_, sums_;
};

}  // namespace kernels

MKB_KERNEL(kernels::GridSample)
