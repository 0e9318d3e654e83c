// Lets a host that has only row-major tensors run a kernel that asks for other layouts. Kernels do not need it.
#ifndef MKB_ROW_MAJOR_HOST_HPP
#define MKB_ROW_MAJOR_HOST_HPP

#include <mkb/kernel.hpp>
#include <mkb/packing.hpp>

namespace mkb {

// Takes row-major tensors, and converts in run() those that the kernel inside wants otherwise.
class RowMajorKernel final : public Kernel {
 public:
  explicit RowMajorKernel(Kernel* kernel) : kernel_(kernel) {}

  std::vector<std::vector<int64_t>> output_shapes(const Op& op) override { return kernel_->output_shapes(op); }

  void prepare(const Op& op) override {
    inputs_.clear();
    outputs_.clear();
    for (int i = 0; i < op.input_count(); ++i) {
      if (op.has_input(i) && detail::has_layout(op.input(i)))
        add(inputs_, i, op.input(i), kernel_->input_layout(op, i));
    }
    for (int i = 0; i < op.output_count(); ++i) {
      if (op.has_output(i) && detail::has_layout(op.output(i)))
        add(outputs_, i, op.output(i), kernel_->output_layout(op, i));
    }
    if (inputs_.empty() && outputs_.empty()) return kernel_->prepare(op);
    node_.attributes = op.node_.attributes;
    node_.graph = op.node_.graph;
    kernel_->prepare(seen(op));
  }

  void run(const Op& op) override {
    if (inputs_.empty() && outputs_.empty()) return kernel_->run(op);
    for (Copy& copy : inputs_) copy.packing.pack(op.input(copy.index).data<Bits>(), copy.data());
    kernel_->run(seen(op));
    for (Copy& copy : outputs_) copy.packing.unpack(copy.data(), op.output(copy.index).data<Bits>());
  }

 private:
  using Bits = std::conditional_t<sizeof(Real) == 2, uint16_t, uint32_t>;

  struct alignas(64) Line {
    Bits elements[64 / sizeof(Bits)];
  };

  // One tensor in the kernel's layout.
  struct Copy {
    int index;
    Tensor::Layout layout;
    Packing packing;
    std::vector<Line> lines;

    Bits* data() { return reinterpret_cast<Bits*>(lines.data()); }
  };

  static void add(std::vector<Copy>& copies, int index, const Tensor& tensor, Tensor::Layout layout) {
    if (layout == Tensor::Layout::RowMajor) return;
    if (tensor.shape().size() < 3)
      throw std::invalid_argument("only a tensor of rank 3 or more has a layout to ask for");
    const Packing packing = Packing::of_layout(Planes::of(tensor.shape()), static_cast<int>(layout));
    copies.push_back({index, layout, packing, std::vector<Line>(packing.size() * sizeof(Bits) / sizeof(Line) + 1)});
  }

  using Tensors = std::vector<std::unique_ptr<Tensor>>;

  static Tensors views(const Tensors& given, std::vector<Copy>& copies) {
    Tensors tensors;
    for (const auto& tensor : given) tensors.push_back(tensor ? std::make_unique<Tensor>(*tensor) : nullptr);
    for (Copy& copy : copies) {
      Tensor& tensor = *tensors[copy.index];
      tensor = Tensor(tensor.shape(), tensor.dtype(), false, tensor.data<Bits>() ? copy.data() : nullptr, copy.layout);
    }
    return tensors;
  }

  // Returns the Op as the kernel sees it.
  Op seen(const Op& op) {
    node_.inputs = views(op.node_.inputs, inputs_);
    node_.outputs = views(op.node_.outputs, outputs_);
    return Op(node_, op.threads_);
  }

  const std::unique_ptr<Kernel> kernel_;
  std::vector<Copy> inputs_, outputs_;
  detail::Node node_;
};

}  // namespace mkb

#endif  // MKB_ROW_MAJOR_HOST_HPP
