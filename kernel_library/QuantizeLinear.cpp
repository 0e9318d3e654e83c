#include "shared/scale_runs.hpp"

namespace kernels {

class QuantizeLinear : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override {
    const mkb::DType type = op.output(0).dtype();
    require(holds_floats(op.input(0)) && (type == mkb::DType::Int8 || type == mkb::DType::UInt8),
            "this kernel makes only int8 or uint8, from floats");
    runs_ = ScaleRuns(op);
  }

  void run(const mkb::Op& op) override {
    op.output(0).dtype() == mkb::DType::Int8 ? quantize<int8_t>(op) : quantize<uint8_t>(op);
  }

 private:
  template <class Level>
  void quantize(const mkb::Op& op) const {
    constexpr float kRounder = 0x1.8p23f;  // A sum of this size has no bits for a fraction.
    runs_.for_each(op, [&](int64_t first, int64_t end, int64_t index) {
      const mkb::Real* __restrict x = input(op, 0);
      Level* __restrict y = output<Level>(op, 0);
      const float scale = input(op, 1)[index];
      const int32_t zero = op.has_input(2) ? input<Level>(op, 2)[index] : 0;
      const float low = std::numeric_limits<Level>::min() - zero, high = std::numeric_limits<Level>::max() - zero;
      for (int64_t i = first; i < end; ++i) {
        const float rounded = x[i] / scale + kRounder - kRounder;
        y[i] = static_cast<int32_t>(std::min(std::max(low, rounded), high)) + zero;
      }
    });
  }

  ScaleRuns runs_;
};

}  // namespace kernels

MKB_KERNEL(kernels::QuantizeLinear)
