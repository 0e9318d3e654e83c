// One session's kernel for one region. The edges are plain row-major arrays.
#pragma once

#include <mkb/kernel.hpp>

#include "protocol/operation.hpp"
#include "regions/description.hpp"
#include "regions/halves.hpp"
#include "regions/offer.hpp"

namespace mkb::regions {

inline int64_t bytes_of(DType type) { return type == DType::Int8 || type == DType::UInt8 ? 1 : 4; }

// Memory that is aligned as a kernel expects.
class Buffer {
 public:
  void* of_at_least(size_t bytes) {
    if (const size_t lines = bytes / sizeof(Line) + 1; lines > count_) {
      lines_.reset(new Line[lines]);
      count_ = lines;
    }
    return lines_.get();
  }

  static bool is_aligned(const void* data) { return data && reinterpret_cast<uintptr_t>(data) % alignof(Line) == 0; }

 private:
  struct alignas(64) Line {
    char bytes[64];
  };

  std::unique_ptr<Line[]> lines_;
  size_t count_ = 0;
};

// Each function throws if the kernel does not take the shapes. Shapes and edges are in the order of the region's reads
// and writes.
class RegionKernel {
 public:
  RegionKernel(const Constants& constants, const Description& region, const Offer& offer, detail::Threads& threads)
      : constants_(constants),
        region_(region),
        offer_(offer),
        threads_(threads),
        input_copies_(region.inputs.size()),
        output_copies_(region.outputs.size()) {
    Reader in(region.operation);
    node_.attributes = read_attributes(in);
    node_.graph = read_graph(in);
    node_.inputs.resize(region.inputs.size());
    for (size_t i = 0; i < region.inputs.size(); ++i) {
      const Port& port = region.inputs[i];
      if (port.role == Port::kConstant) node_.inputs[i] = tensor(port, port.shape, constant(port, input_copies_[i]));
    }
  }

  Shapes output_shapes(const Shapes& inputs) {
    if (inputs == verified(region_.inputs, region_.reads.size())) {
      return verified(region_.outputs, region_.writes.size());
    }
    if (!region_.resizable) throw std::runtime_error("it was verified at other shapes");
    is_prepared_ = false;
    show(region_.inputs, inputs, node_.inputs);
    node_.outputs.clear();
    const Shapes answer = kernel().output_shapes(op());
    if (answer.size() != region_.outputs.size()) {
      kernel_.reset();  // Only a kernel that answers may be prepared again.
      throw std::runtime_error("it does not tell its outputs' shapes");
    }
    Shapes outputs(region_.writes.size());
    for (size_t i = 0; i < answer.size(); ++i) {
      if (region_.outputs[i].role == Port::kEdge) outputs.at(region_.outputs[i].place) = answer[i];
    }
    return outputs;
  }

  void prepare(const Shapes& inputs, const Shapes& outputs) try {
    if (is_prepared_ && inputs == prepared_for_) return;
    show(region_.inputs, inputs, node_.inputs);
    show(region_.outputs, outputs, node_.outputs);
    kernel().prepare(op());
    is_prepared_ = true;
    prepared_for_ = inputs;
    for (const Port& port : region_.inputs) {  // The kernel now has most of them packed.
      if (port.role == Port::kConstant) constants_.page_out(constants_.part(port.place, port.bytes));
    }
  } catch (...) {
    is_prepared_ = false;
    kernel_.reset();
    throw;
  }

  void run(const std::vector<void*>& inputs, const std::vector<void*>& outputs) {
    for (size_t i = 0; i < region_.inputs.size(); ++i) {
      if (region_.inputs[i].role != Port::kEdge) continue;
      void* const edge = inputs[region_.inputs[i].place];
      Tensor& input = *node_.inputs[i];
      if (bind(input, edge, input_copies_[i]) || !input.size()) continue;
      if (input.dtype() == DType::Float16) narrow(static_cast<float*>(edge), input.data<void>(), input.size());
      if (input.dtype() != DType::Float16) std::memcpy(input.data<void>(), edge, edge_bytes(input));
    }
    for (size_t i = 0; i < region_.outputs.size(); ++i) {
      if (node_.outputs[i]) bind(*node_.outputs[i], outputs[region_.outputs[i].place], output_copies_[i]);
    }
    kernel_->run(op());
    for (size_t i = 0; i < region_.outputs.size(); ++i) {
      if (!node_.outputs[i]) continue;
      const Tensor& output = *node_.outputs[i];
      void* const edge = outputs[region_.outputs[i].place];
      if (output.dtype() == DType::Float16) {
        widen(output.data<void>(), static_cast<float*>(edge), output.size());
      } else if (output.data<void>() != edge) {
        std::memcpy(edge, output.data<void>(), edge_bytes(output));
      }
    }
  }

 private:
  using Tensors = std::vector<std::unique_ptr<Tensor>>;

  Op op() { return Op(node_, threads_); }

  Kernel& kernel() {
    if (!kernel_) kernel_.reset(offer_.create());
    return *kernel_;
  }

  static Shapes verified(const std::vector<Port>& ports, size_t edges) {
    Shapes shapes(edges);
    for (const Port& port : ports) {
      if (port.role == Port::kEdge) shapes.at(port.place) = port.shape;
    }
    return shapes;
  }

  bool is_halved(const Port& port) const { return offer_.takes_halves && DType(port.type) == DType::Float32; }

  std::unique_ptr<Tensor> tensor(const Port& port, const Shape& shape, const void* data) const {
    return std::make_unique<Tensor>(shape, is_halved(port) ? DType::Float16 : DType(port.type),
                                    port.role == Port::kConstant, const_cast<void*>(data));
  }

  void show(const std::vector<Port>& ports, const Shapes& shapes, Tensors& tensors) const {
    tensors.resize(ports.size());
    for (size_t i = 0; i < ports.size(); ++i) {
      if (ports[i].role == Port::kEdge) tensors[i] = tensor(ports[i], shapes.at(ports[i].place), nullptr);
    }
  }

  // Returns a constant's data, which are the engine's own unless they have to be halves.
  const void* constant(const Port& port, Buffer& copy) const {
    const std::string_view stored = constants_.part(port.place, port.bytes);
    if (!is_halved(port)) return stored.data();
    constexpr size_t kChunk = 1 << 20;
    char* const halves = static_cast<char*>(copy.of_at_least(stored.size() / 2));
    for (size_t done = 0; done < stored.size(); done += kChunk) {
      const std::string_view chunk = stored.substr(done, kChunk);
      narrow(reinterpret_cast<const float*>(chunk.data()), halves + done / 2, chunk.size() / sizeof(float));
      constants_.page_out(chunk);
    }
    return halves;
  }

  static size_t edge_bytes(const Tensor& tensor) { return tensor.size() * bytes_of(tensor.dtype()); }

  // Gives a tensor the edge's own memory if that will do, and otherwise the copy's. Returns whether it is the edge's.
  static bool bind(Tensor& tensor, void* edge, Buffer& copy) {
    const bool halves = tensor.dtype() == DType::Float16, direct = !halves && Buffer::is_aligned(edge);
    void* const data = direct ? edge : copy.of_at_least(edge_bytes(tensor) >> halves);
    if (data != tensor.data<void>()) tensor = Tensor(tensor.shape(), tensor.dtype(), false, data);
    return direct;
  }

  const Constants& constants_;
  const Description& region_;
  const Offer& offer_;
  detail::Threads& threads_;
  std::vector<Buffer> input_copies_, output_copies_;
  detail::Node node_;
  std::unique_ptr<Kernel> kernel_;
  bool is_prepared_ = false;
  Shapes prepared_for_;
};

}  // namespace mkb::regions
