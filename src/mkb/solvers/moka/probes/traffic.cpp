// Reads all of its input and writes all of its output, and computes nothing.
#include <mkb/kernel.hpp>

#include "vector.hpp"

// Calls visit(i) at the start of each whole vector in this thread's part of [begin, end).
template <class Visit>
void sweep(int64_t begin, int64_t end, int64_t part, int64_t parts, Visit visit) {
  const int64_t vectors = (end - begin) / kLanes;
#pragma GCC unroll 4
  for (int64_t v = vectors * part / parts; v < vectors * (part + 1) / parts; ++v) visit(begin + v * kLanes);
}

struct Traffic : mkb::Kernel {
  void run(const mkb::Op& op) override {
    const mkb::Real* x = op.input(0).data<mkb::Real>();
    mkb::Real* y = op.output(0).data<mkb::Real>();
    const int64_t read = op.input(0).size(), written = op.output(0).size(), parts = op.threads();
    const int64_t copied = std::min(read, written) / kLanes * kLanes;
    const int64_t zeros_from = std::min((read + kLanes - 1) / kLanes * kLanes, written);
    const auto load = [x](int64_t i) {
      Vector value = *reinterpret_cast<const Vector*>(x + i);
      keep(value);
      return value;
    };
    op.parallel_for(parts, [=](int64_t part) {
      Vector zero = {};
      keep(zero);
      sweep(0, copied, part, parts, [=](int64_t i) { *reinterpret_cast<Vector*>(y + i) = load(i); });
      sweep(copied, read, part, parts, load);
      sweep(zeros_from, written, part, parts, [=](int64_t i) { *reinterpret_cast<Vector*>(y + i) = zero; });
    });
    // What does not fill a vector, where the input ends and where the output does.
    for (int64_t i = copied; i < zeros_from; ++i) y[i] = i < read ? x[i] : mkb::Real(0);
    for (int64_t i = std::max(zeros_from, written - kLanes); i < written; ++i) y[i] = 0;
  }
};
MKB_KERNEL(Traffic)
