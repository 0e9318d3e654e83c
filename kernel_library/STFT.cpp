#include "shared/fourier.hpp"
#include "shared/parallel.hpp"
#include "shared/tensors.hpp"

namespace kernels {

// Each lane takes a frame. A real frame of even length is transformed as half as many complex numbers.
class Stft : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const Shape &signal = op.input(kSignal).shape(), &y = op.output(0).shape();
    parts_ = signal.size() == 3 ? signal[2] : 1;
    require(signal.size() >= 2 && (parts_ == 1 || parts_ == 2), "the signal must be [batch, samples, 1 or 2]");
    samples_ = signal[1], frames_ = y[1], bins_ = y[2];
    if (op.has_input(kWindow)) {
      length_ = op.input(kWindow).size();
    } else {
      require(op.has_input(kLength) && op.input(kLength).is_constant(),
              "without a window, frame_length must be constant");
      length_ = *input<int32_t>(op, kLength);
    }
    require(length_ > 0 && bins_ <= length_, "the frame's length does not agree with the output");
    halved_ = parts_ == 1 && length_ % 2 == 0;
    fourier_ = Fourier(halved_ ? length_ / 2 : length_);
    roots_ = roots_of_unity(length_);
    ones_ = RealScratch(1, length_, 1);
    buffers_ = Scratch(2 * op.threads(), (length_ + 1) * 2 * kLanes);
  }

  void run(const mkb::Op& op) override {
    const int64_t step = *input<int32_t>(op, kStep), total = op.output(0).shape()[0] * frames_;
    require(step > 0 && (frames_ - 1) * step + length_ <= samples_, "the frames do not fit in the signal");
    const Real* window = op.has_input(kWindow) ? input(op, kWindow) : ones_[0];
    parallel_items(op, divide_up(total, kLanes), 8 * length_ * kLanes, [&](int64_t group, int worker) {
      const Real* from[kLanes];
      Real* to[kLanes];
      for (int lane = 0; lane < kLanes; ++lane) {
        const int64_t frame = std::min(group * kLanes + lane, total - 1);  // Spare lanes repeat the last frame.
        from[lane] = input(op, kSignal) + (frame / frames_ * samples_ + frame % frames_ * step) * parts_;
        to[lane] = output(op, 0) + frame * bins_ * 2;
      }
      Complex *one = reinterpret_cast<Complex*>(buffers_[2 * worker]),
              *other = reinterpret_cast<Complex*>(buffers_[2 * worker + 1]);
      read_frames(from, window, one);
      Complex* spectrum = fourier_.run(one, other);
      if (halved_) untangle(spectrum);
      write_spectra(spectrum, to);
    });
  }

 private:
  enum Input { kSignal, kStep, kWindow, kLength };

  void read_frames(const Real* const* from, const Real* window, Complex* frames) const {
    const int64_t count = length_ * parts_, shift = parts_ - 1;
    const bool widens = parts_ == 1 && !halved_;
    const auto put = [=](int64_t i, Floats value) KERNELS_INLINE {
      value *= static_cast<float>(window[i >> shift]);
      if (widens) {
        frames[i] = {value, Floats{}};
      } else {
        (i % 2 ? frames[i / 2].imaginary : frames[i / 2].real) = value;
      }
    };
    for (int64_t quad = 0; quad < count / 4; ++quad) {
      const Columns values = load_columns([=](int lane) { return from[lane] + 4 * quad; });
      for (int i = 0; i < 4; ++i) put(4 * quad + i, values[i]);
    }
    for (int64_t i = count / 4 * 4; i < count; ++i) {
      Floats values{};
      for (int lane = 0; lane < kLanes; ++lane) values[lane] = from[lane][i];
      put(i, values);
    }
  }

  // Turns the spectrum of (even samples + i * odd samples) into that of all the samples.
  void untangle(Complex* z) const {
    const int64_t half = length_ / 2;
    z[half] = z[0];
    for (int64_t k = 0; 2 * k <= half; ++k) {
      const Complex a = z[k], b = z[half - k].conjugate(), even = a + b, odd = roots_[k] * (a - b).over_i();
      const Complex low = even + odd, high = even - odd;
      z[k] = {0.5f * low.real, 0.5f * low.imaginary};
      z[half - k] = {0.5f * high.real, -0.5f * high.imaginary};
    }
    for (int64_t k = half + 1; k < bins_; ++k) z[k] = z[length_ - k].conjugate();
  }

  template <class T>
  static void store_quad(T* to, Quad quad) {
    if constexpr (sizeof(T) == 2) {
      store_floats(to, quad);
    } else {
      store<4>(to, quad);
    }
  }

  void write_spectra(const Complex* z, Real* const* to) const {
    const int64_t bins = bins_;
    for (int64_t k = 0; k + 2 <= bins; k += 2) {
      for_each_quad({z[k].real, z[k].imaginary, z[k + 1].real, z[k + 1].imaginary},
                    [=](int lane, Quad quad) { store_quad(to[lane] + 2 * k, quad); });
    }
    for (int lane = 0; lane < kLanes && bins % 2; ++lane) {
      to[lane][2 * bins - 2] = z[bins - 1].real[lane];
      to[lane][2 * bins - 1] = z[bins - 1].imaginary[lane];
    }
  }

  int64_t parts_ = 1;  // 2 where the signal is complex.
  int64_t samples_ = 0, frames_ = 0, bins_ = 0, length_ = 0;
  bool halved_ = false;
  Fourier fourier_;
  std::vector<Root> roots_;
  RealScratch ones_;
  Scratch buffers_;
};

}  // namespace kernels

MKB_KERNEL(kernels::Stft)
