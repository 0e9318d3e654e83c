#include "shared/copy.hpp"
#include "shared/parallel.hpp"
#include "shared/resampling.hpp"

namespace kernels {

// Resizes one axis at a time. The axes before the first that changes divide the tensor into planes, and a plane goes
// through all the passes while it is in the cache.
class Resize : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const Resampling resampling(op);
    copies_ = resampling.copies();
    require(copies_ || holds_floats(op.input(0)), "this kernel interpolates floats, not integers");
    extrapolation_ = op.attr<float>("extrapolation_value", 0);
    if (!holds_floats(op.input(0)))
      extrapolation_ = ((Floats)splat<int32_t>(extrapolation_))[0];  // They travel as floats.
    std::vector<ResampledAxis> axes = resampling.axes(op);
    // The last axis is the dearest to resize, so its turn comes when the plane is smallest.
    const auto turn = [](const ResampledAxis& r) {
      return r.size < r.extent ? int(r.axis) - 2 * int(kMaxRank) : -int(r.axis);
    };
    std::sort(axes.begin(), axes.end(), [&](const auto& a, const auto& b) { return turn(a) < turn(b); });
    Shape shape = op.input(0).shape();
    size_t first = axes.empty() ? 0 : shape.size();
    for (const ResampledAxis& r : axes) first = std::min(first, r.axis);
    planes_ = volume(shape, 0, first);
    read_ = volume(shape, first), written_ = volume(op.output(0).shape(), first);
    passes_.clear();
    int64_t largest = 0;
    for (ResampledAxis& r : axes) {
      if (!passes_.empty()) largest = std::max(largest, volume(shape, first));
      shape[r.axis] = r.size;
      passes_.push_back({volume(shape, first, r.axis), volume(shape, r.axis + 1),
                         volume(op.output(0).shape(), r.axis + 1), std::move(r)});
    }
    between_ = Scratch(2 * op.threads(), largest);
  }

  void run(const mkb::Op& op) override {
    if (op.output(0).size() == 0) return;
    with_element_width(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      parallel_items(op, planes_, read_ + 2 * written_, [&](int64_t plane, int worker) {
        resize(input<T>(op, 0) + plane * read_, output<T>(op, 0) + plane * written_, worker);
      });
    });
  }

 private:
  struct Pass {
    int64_t outer, inner, inner_of_output;
    ResampledAxis along;
  };

  template <class T>
  void resize(const T* x, T* y, int worker) const {
    if (passes_.empty()) std::copy_n(x, read_, y);
    for (size_t i = 0; i < passes_.size(); ++i) {
      const auto& [outer, inner, inner_of_output, r] = passes_[i];
      T* const to = i + 1 == passes_.size() ? y : reinterpret_cast<T*>(between_[2 * worker + i % 2]);
      for (int64_t o = 0; o < outer; ++o) {
        const T* from = x + o * r.extent * inner;
        if (copies_) {
          repeat_rows(r, from, inner, to + o * r.size * inner);
        } else if constexpr (std::is_same_v<T, Real>) {
          inner == 1 ? mix_elements(r, from, to + o * r.size) : mix_rows(r, from, inner, to + o * r.size * inner);
        }
      }
      x = to;
    }
    for (const Pass& pass : passes_) {
      const int64_t inner = pass.inner_of_output;
      for (const int64_t i : pass.along.outside) {
        for (int64_t at = i * inner; at < written_; at += pass.along.size * inner)
          std::fill_n(y + at, inner, T(extrapolation_));
      }
    }
  }

  template <class T>
  static void repeat_rows(const ResampledAxis& r, const T* x, int64_t inner, T* y) {
    const int32_t* places = r.places.data();
    for (int64_t i = 0, size = r.size; inner == 1 && i < size; ++i) y[i] = x[places[i]];
    for (int64_t i = 0; inner > 1 && i < r.size; ++i) copy_row(x + places[i] * inner, 1, inner, y + i * inner);
  }

  static void mix_rows(const ResampledAxis& r, const Real* x, int64_t inner, Real* y) {
    for (int64_t i = 0; i < r.size; ++i, y += inner) {
      const auto row = [&](int64_t tap) { return x + r.places[tap * r.size + i] * inner; };
      const auto weight = [&](int64_t tap) { return splat(r.weights[tap * r.size + i]); };
      for_each_vector(
          inner, [&, a = row(0), b = row(1), of_a = weight(0), of_b = weight(1), taps = r.taps](int64_t j, auto lanes) {
            Floats sum = mul_add(load_floats(a + j, lanes), of_a, load_floats(b + j, lanes) * of_b);
            for (int64_t tap = 2; tap < taps; ++tap) sum = mul_add(load_floats(row(tap) + j, lanes), weight(tap), sum);
            store_floats(y + j, sum, lanes);
          });
    }
  }

  static void mix_elements(const ResampledAxis& r, const Real* x, Real* y) {
    for_each_vector(r.size, [&](int64_t i, auto lanes) {
      Floats sum{};
      for (int64_t at = i; at < r.taps * r.size; at += r.size) {
        const Ints places = load(&r.places[at], lanes);
        Floats values{};
        unroll<kLanes>([&](int lane) KERNELS_INLINE { values[lane] = x[places[lane]]; });
        sum = mul_add(values, load(&r.weights[at], lanes), sum);
      }
      store_floats(y + i, sum, lanes);
    });
  }

  bool copies_ = false;
  float extrapolation_ = 0;
  int64_t planes_ = 0, read_ = 0, written_ = 0;
  std::vector<Pass> passes_;
  Scratch between_;
};

}  // namespace kernels

MKB_KERNEL(kernels::Resize)
