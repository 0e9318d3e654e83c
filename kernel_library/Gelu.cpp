#include "layers/epilogue.hpp"
#include "shared/elementwise.hpp"

namespace kernels {

class Gelu : public mkb::Kernel {
 public:
  void prepare(const mkb::Op& op) override { form_ = choice<Form>(op, "approximate", {"none", "tanh"}); }

  void run(const mkb::Op& op) override {
    if (form_ == kExact) return map_elements(op, 3, [](Reals x) { return layers::gelu(x); });
    map_elements(op, 3, [](Reals x) { return layers::gelu_tanh(x); });
  }

 private:
  enum Form { kExact, kWithTanh };

  Form form_ = kExact;
};

}  // namespace kernels

MKB_KERNEL(kernels::Gelu)
