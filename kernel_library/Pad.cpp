#include "shared/copy.hpp"
#include "shared/parallel.hpp"
#include "shared/tensors.hpp"

namespace kernels {

// Each row of the output is a margin, a stretch of one row of the input, and another margin. Tables say where each row
// and each element of the margins comes from, so that all the modes run the same code.
class Pad : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    if (op.output(0).size() == 0) return;
    std::vector<Axis> axes = axes_of(op);
    const Mode mode = choice<Mode>(op, "mode", {"constant", "edge", "reflect", "wrap"});
    // The axes after the last padded one move together, and if they are long enough they are the row.
    int64_t block = 1;
    for (; !axes.empty() && axes.back().before == 0 && axes.back().after == 0; axes.pop_back())
      block *= axes.back().extent;
    if (axes.empty() || block >= kLongBlock) axes.push_back({std::exchange(block, 1), 0, 0});

    const Axis last = axes.back();
    columns_ = sources({block, 0, 0}, mode, sources(last, mode, {0}));
    left_ = std::min<int64_t>(std::max<int64_t>(last.before, 0) * block, columns_.size());
    middle_ = std::max<int64_t>(last.kept(), 0) * block;
    input_width_ = last.extent * block;
    rows_ = {0};
    for (size_t i = 0; i + 1 < axes.size(); ++i) rows_ = sources(axes[i], mode, rows_);
    require(int64_t(rows_.size() * columns_.size()) == op.output(0).size(),
            "pads does not agree with the output's shape");
  }

  void run(const mkb::Op& op) override {
    with_element_width(op.input(0), [&](auto zero) { pad<decltype(zero)>(op); });
  }

 private:
  enum class Mode { kConstant, kEdge, kReflect, kWrap };
  static constexpr int64_t kOutside = -1, kLongBlock = 8;

  template <class T>
  void pad(const mkb::Op& op) const {
    const T value = op.has_input(2) ? *input<T>(op, 2) : T{};
    parallel_ranges(op, rows_.size(), columns_.size(), [&](int64_t first, int64_t last, int) {
      const int64_t *rows = rows_.data(), *columns = columns_.data();
      const int64_t width = columns_.size(), left = left_, right = left_ + middle_, input_width = input_width_;
      const T* x = input<T>(op, 0);
      T* to = output<T>(op, 0) + first * width;
      for (int64_t row = first; row < last; ++row, to += width) {
        if (rows[row] == kOutside) {
          repeat_value(&value, width, to);
          continue;
        }
        const T* from = x + rows[row] * input_width;
        const auto margin = [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) to[i] = *(columns[i] == kOutside ? &value : from + columns[i]);
        };
        margin(0, left);
        if (left < right) stream_row(from + columns[left], right - left, to + left);
        margin(right, width);
      }
    });
  }

  // A negative pad cuts, and does so before anything is added.
  struct Axis {
    int64_t extent, before, after;

    int64_t kept() const { return extent + std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0); }

    int64_t source(int64_t place, Mode mode) const {
      const int64_t cut = std::max<int64_t>(-before, 0), at = place - std::max<int64_t>(before, 0), size = kept();
      if (0 <= at && at < size) return cut + at;
      if (mode == Mode::kConstant) return kOutside;
      require(size > 0, "an empty axis can be padded only with a constant");
      if (mode == Mode::kEdge || size == 1) return cut + std::clamp<int64_t>(at, 0, size - 1);
      const int64_t period = mode == Mode::kWrap ? size : 2 * (size - 1), phase = (at % period + period) % period;
      return cut + (phase < size ? phase : period - phase);
    }
  };

  KERNELS_SETUP static std::vector<Axis> axes_of(const mkb::Op& op) {
    const Shape &shape = op.input(0).shape(), pads = constant_integers(op, 1);
    const Shape padded = constant_integers(op, 3, first_axes(shape.size()));
    require(pads.size() == 2 * padded.size(), "pads needs two entries for each axis");
    std::vector<Axis> axes;
    for (int64_t extent : shape) axes.push_back({extent, 0, 0});
    for (size_t i = 0; i < padded.size(); ++i) {
      Axis& axis = axes[resolve_axis(padded[i], shape)];
      axis = {axis.extent, pads[i], pads[padded.size() + i]};
    }
    return axes;
  }

  // Extends a table of row-major sources by one more axis.
  KERNELS_SETUP static Shape sources(Axis axis, Mode mode, const Shape& so_far) {
    Shape table;
    for (int64_t outer : so_far) {
      for (int64_t place = 0; place < axis.before + axis.extent + axis.after; ++place) {
        const int64_t source = axis.source(place, mode);
        table.push_back(outer == kOutside || source == kOutside ? kOutside : outer * axis.extent + source);
      }
    }
    return table;
  }

  Shape rows_, columns_;
  int64_t left_ = 0, middle_ = 0, input_width_ = 0;
};

}  // namespace kernels

MKB_KERNEL(kernels::Pad)
