#include "shared/scale_runs.hpp"

namespace kernels {

class DequantizeLinear : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override { runs_ = ScaleRuns(op); }

  void run(const mkb::Op& op) override {
    switch (op.input(0).dtype()) {
      case mkb::DType::Int8:
        return dequantize<int8_t>(op);
      case mkb::DType::UInt8:
        return dequantize<uint8_t>(op);
      case mkb::DType::Int4:
        return dequantize<Nibbles>(op);
      default:
        return dequantize<int32_t>(op);
    }
  }

 private:
  enum Nibbles : uint8_t {};

  template <class Level>
  static int32_t level(const Level* levels, int64_t i) {
    return levels[i];
  }
  static int32_t level(const Nibbles* levels, int64_t i) { return ((levels[i / 2] >> i % 2 * 4 & 15) ^ 8) - 8; }

  template <class Level>
  void dequantize(const mkb::Op& op) const {
    runs_.for_each(op, [&](int64_t first, int64_t end, int64_t index) {
      const Level* __restrict x = input<Level>(op, 0);
      mkb::Real* __restrict y = output(op, 0);
      const float scale = input(op, 1)[index];
      const int32_t zero = op.has_input(2) ? level(input<Level>(op, 2), index) : 0;
      for (int64_t i = first; i < end; ++i) y[i] = (level(x, i) - zero) * scale;
    });
  }

  ScaleRuns runs_;
};

}  // namespace kernels

MKB_KERNEL(kernels::DequantizeLinear)
