// One session's custom node for one region. At each run it chooses between the kernel and ONNX Runtime's operators.
#pragma once

#include <optional>

#include "operators/edge.hpp"
#include "operators/kernel_libraries.hpp"
#include "operators/session_threads.hpp"
#include "operators/stock_region.hpp"

namespace ort {

// The node's constant inputs. A constant's place is its index among the inputs.
class Initializers final : public mkb::regions::Constants {
 public:
  Initializers(const Api& api, Handle info, const mkb::regions::Description& region) {
    for (const mkb::regions::Port& port : region.inputs) {
      if (port.role != mkb::regions::Port::kConstant || parts_.count(port.place)) continue;
      int is_constant = 0;
      const Handle tensor = api.create(Entry::GetConstantInput, info, size_t(port.place), &is_constant);
      if (!is_constant) throw std::runtime_error("the tuned model is damaged: a weight is not a constant");
      const size_t bytes = size_of(api.shape_of(tensor)) * bytes_of(api.type_of(tensor));
      void* data = api.data_of(tensor);
      if (bytes && !mkb::regions::Buffer::is_aligned(data)) {
        data = std::memcpy(copies_.emplace_back().of_at_least(bytes), data, bytes);
      }
      parts_[port.place] = {static_cast<const char*>(data), bytes};
    }
  }

  std::string_view part(uint64_t place, uint64_t count) const override {
    const auto found = parts_.find(place);
    if (found == parts_.end() || found->second.size() != count) throw std::runtime_error("the tuned model is damaged");
    return found->second;
  }

 private:
  std::map<uint64_t, std::string_view> parts_;
  std::vector<mkb::regions::Buffer> copies_;
};

class RegionNode {
 public:
  RegionNode(const Api& api, Handle info)
      : api_(api), encoded_(attribute(info)), constants_(api, info, region_), threads_(api) {}

  // Returns why ONNX Runtime's operators computed the region, or nothing if the kernel did. Throws if neither can.
  std::string run(Handle context) {
    std::vector<Handle> inputs;
    Shapes shapes;
    for (size_t i = 0; i < region_.reads.size(); ++i) {
      inputs.push_back(api_.create(Entry::GetInput, context, i));
      if (!inputs.back()) throw std::runtime_error("the tuned model is damaged: a node lacks an input");
      shapes.push_back(api_.shape_of(inputs.back()));
    }
    std::unique_lock<std::mutex> turn(mutex_);  // A kernel has one set of scratch memory.
    if (threads_.use(context)) shapes_.reset(), kernel_.reset();
    if (shapes != shapes_) {
      shapes_ = shapes;
      passed_because_ = problem_with([&] { prepare(shapes); });
    }
    const std::string why =
        !passed_because_.empty() ? passed_because_ : problem_with([&] { run_kernel(context, inputs); });
    if (why.empty()) return why;
    if (!stock_) stock_.emplace(api_, weightless_, constants_, threads_.count());
    turn.unlock();
    run_stock(context, inputs);
    return "ONNX Runtime's own operators ran in place of " + region_.kernel + ", since " + why;
  }

 private:
  using Shapes = mkb::regions::Shapes;
  using Port = mkb::regions::Port;

  std::string attribute(Handle info) const {
    constexpr const char* kName = "mkb.region";
    size_t size = 0;  // With a final zero.
    api_.call(Entry::GetStringAttribute, info, kName, nullptr, &size);
    std::string bytes(size, '\0');
    api_.call(Entry::GetStringAttribute, info, kName, bytes.data(), &size);
    return bytes;
  }

  template <class Action>
  static std::string problem_with(Action action) try {
    action();
    return "";
  } catch (const std::exception& error) {
    return std::string("the kernel declined: ") + error.what();
  } catch (...) {
    return "the kernel declined";
  }

  void prepare(const Shapes& inputs) {
    if (!offer_) offer_ = offer_of(region_.kernel);
    if (!kernel_) kernel_.emplace(constants_, region_, *offer_, threads_);
    output_shapes_ = kernel_->output_shapes(inputs);
    kernel_->prepare(inputs, output_shapes_);
  }

  Handle output(Handle context, size_t index, const mkb::regions::Shape& shape) const {
    if (Handle tensor = api_.create(Entry::GetOutput, context, index, shape.data(), shape.size())) return tensor;
    throw std::runtime_error("the tuned model is damaged: a node lacks an output");
  }

  void run_kernel(Handle context, const std::vector<Handle>& inputs) {
    std::vector<void*> from(reads_.size()), to(writes_.size());
    for (const Port& port : region_.inputs) {
      if (port.role != Port::kEdge) continue;
      from.at(port.place) = reads_.at(port.place).bind(api_, inputs.at(port.place), port, shapes_->at(port.place));
      reads_[port.place].to_kernel();
    }
    for (const Port& port : region_.outputs) {
      if (port.role != Port::kEdge) continue;
      const mkb::regions::Shape& shape = output_shapes_.at(port.place);
      to[port.place] = writes_[port.place].bind(api_, output(context, port.place, shape), port, shape);
    }
    kernel_->run(from, to);
    for (const Edge& edge : writes_) edge.from_kernel();
  }

  void run_stock(Handle context, const std::vector<Handle>& inputs) const {
    const std::vector<Owned> results = stock_->run(region_, inputs);
    for (size_t i = 0; i < results.size(); ++i) {
      const Handle result = results[i].get();
      const mkb::regions::Shape shape = api_.shape_of(result);
      const Handle tensor = output(context, i, shape);
      if (api_.type_of(tensor) != api_.type_of(result)) throw std::runtime_error("the tuned model is damaged");
      const size_t bytes = size_of(shape) * bytes_of(api_.type_of(result));
      if (bytes) std::memcpy(api_.data_of(tensor), api_.data_of(result), bytes);
    }
  }

  const Api& api_;
  const std::string encoded_;
  mkb::Reader in_{encoded_};
  const mkb::regions::Description region_ = mkb::regions::Description::read(in_);
  const Weightless weightless_ = Weightless::read(in_);
  const Initializers constants_;

  std::mutex mutex_;
  SessionThreads threads_;
  std::vector<Edge> reads_{region_.reads.size()}, writes_{region_.writes.size()};
  std::optional<mkb::regions::Offer> offer_;
  std::optional<mkb::regions::RegionKernel> kernel_;
  std::optional<StockRegion> stock_;
  std::optional<Shapes> shapes_;  // The inputs' at the last run.
  Shapes output_shapes_;
  std::string passed_because_;  // Why the kernel does not take those shapes.
};

}  // namespace ort
