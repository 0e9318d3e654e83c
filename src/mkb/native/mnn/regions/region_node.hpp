// One session's custom node for one region. At each resize it chooses between the kernel and MNN's own operators.
#pragma once

#include <optional>

#include "in_mnn/session_threads.hpp"
#include "regions/region_kernel.hpp"
#include "regions/stock_region.hpp"

namespace mkb::regions {

// Returns why a kernel does not fit a session, or nothing.
inline std::string misfit(const Offer& offer, const Settings& settings) {
  const bool extended = settings.backend == MNN_FORWARD_CPU_EXTENSION;
  if (!extended && settings.backend != MNN_FORWARD_CPU) return "the session is not on the CPU";
#ifdef __aarch64__
  const bool in_halves = extended && settings.precision == MNN::BackendConfig::Precision_Low;
  if (extended && !in_halves) return "the session computes in neither fp32 nor fp16";
#else
  const bool in_halves = false;  // Whatever precision is asked for.
#endif
  if (offer.takes_halves == in_halves) return "";
  return in_halves ? "it is for fp32, and the session computes in fp16" : "it is for fp16, and the session is not";
}

// Each function throws if neither the kernel nor MNN's operators can do it.
class RegionNode {
 public:
  using Tensors = std::vector<MNN::Tensor*>;

  // `offer` is null if the region's kernel cannot run here.
  RegionNode(std::shared_ptr<const TunedModel> model, const Region& region, const Offer* offer)
      : model_(std::move(model)), region_(region), offer_(offer) {}

  const Region& region() const { return region_; }

  // MNN asks for the shapes before it shows the session's settings for the first time.
  const Shapes& output_shapes(const Tensors& inputs) {
    const Shapes shapes = checked_shapes(inputs);
    if (shapes == inputs_) return outputs_;
    inputs_.clear();
    threads_.use(nullptr);  // The last backend may be gone. prepare() always comes before the next run.
    passed_because_ = !offer_ ? "its kernel is missing" : settings_ ? misfit(*offer_, *settings_) : "";
    try_kernel([&] { outputs_ = kernel().output_shapes(shapes); });
    if (!is_taken()) outputs_ = stock().resize(shapes, settings_.value_or(Settings{}));
    inputs_ = shapes;
    return outputs_;
  }

  void prepare(const Settings& settings, MNN::Backend* backend) {
    settings_ = settings;
    threads_.use(backend);
    if (const std::string why = offer_ ? misfit(*offer_, settings) : ""; !why.empty()) {
      passed_because_ = why;
      kernel_.reset();
    }
    try_kernel([&] { kernel().prepare(inputs_, outputs_); });
    if (offer_) offer_->report(passed_because_);
    if (is_taken()) return;
    const Shapes shapes = stock().resize(inputs_, settings);
    for (const Port& port : region_.outputs) {
      if (port.role != Port::kEdge) continue;
      check_type(port, stock_->output(port.place), region_.writes[port.place]);
      if (without_ones(shapes[port.place]) == without_ones(outputs_[port.place])) continue;
      throw std::runtime_error("MNN's own operators give '" + region_.writes[port.place] + "' another shape");
    }
  }

  // `inputs` are those that are not empty.
  void run(const Tensors& inputs, const Tensors& outputs) {
    std::vector<void*> from, to;
    unpacked_.resize(inputs.size());
    size_t next = 0;
    for (const Shape& shape : inputs_) {
      from.push_back(is_empty(shape) ? nullptr : row_major(*inputs.at(next), unpacked_[next]));
      next += !is_empty(shape);
    }
    for (const MNN::Tensor* output : outputs) to.push_back(output->host<void>());
    is_taken() ? kernel_->run(from, to) : stock_->run(from, to);
  }

 private:
  bool is_taken() const { return passed_because_.empty(); }

  template <class Action>
  void try_kernel(Action action) try {
    if (is_taken()) action();
  } catch (const std::exception& error) {
    passed_because_ = std::string("it turned these inputs down: ") + error.what();
  } catch (...) {
    passed_because_ = "it turned these inputs down";
  }

  RegionKernel& kernel() { return kernel_ ? *kernel_ : kernel_.emplace(*model_->file, region_, *offer_, threads_); }
  StockRegion& stock() { return stock_ ? *stock_ : stock_.emplace(*model_->file, region_); }

  Shapes checked_shapes(const Tensors& inputs) const {
    if (inputs.size() != region_.reads.size()) throw std::runtime_error("its node has other inputs");
    Shapes shapes;
    for (const MNN::Tensor* input : inputs) shapes.push_back(shape_of(*input));
    for (const Port& port : region_.inputs) {
      if (port.role != Port::kEdge) continue;
      check_type(port, *inputs.at(port.place), region_.reads[port.place]);
      // MNN does not always tell a scalar from a list of one.
      if (port.shape.size() <= 1 && without_ones(port.shape).empty() && shapes[port.place].size() <= 1 &&
          without_ones(shapes[port.place]).empty()) {
        shapes[port.place] = port.shape;
      }
    }
    return shapes;
  }

  static void check_type(const Port& port, const MNN::Tensor& tensor, const std::string& name) {
    const bool is_float = tensor.getType().code == halide_type_float;
    if (is_float != (DType(port.type) == DType::Float32) || tensor.getType().bytes() != bytes_of(DType(port.type))) {
      throw std::runtime_error("'" + name + "' has another type than in the ONNX model");
    }
  }

  static Shape without_ones(Shape shape) {
    shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
    return shape;
  }

  // The Module API passes on an app's input in whatever layout it has.
  static void* row_major(const MNN::Tensor& input, Buffer& unpacked) {
    if (MNN::TensorUtils::getDescribe(&input)->dimensionFormat != MNN::MNN_DATA_FORMAT_NC4HW4 ||
        input.dimensions() < 2 || !input.host<void>()) {
      return input.host<void>();
    }
    void* const data = unpacked.of_at_least(input.usize());
    if (!input.copyToHostTensor(StockRegion::on_host(input, data).get())) {
      throw std::runtime_error("an input is packed as NC4HW4; convert it to NCHW");
    }
    return data;
  }

  const std::shared_ptr<const TunedModel> model_;
  const Region& region_;
  const Offer* const offer_;
  mnn::SessionThreads threads_{nullptr};
  std::optional<Settings> settings_;
  std::optional<RegionKernel> kernel_;
  std::optional<StockRegion> stock_;
  std::string passed_because_;
  Shapes inputs_, outputs_;
  std::vector<Buffer> unpacked_;
};

}  // namespace mkb::regions
