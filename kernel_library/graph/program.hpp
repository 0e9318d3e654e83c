// The steps that run a graph, and the scratch memory that their buffers share.
#pragma once

#include "strided.hpp"

namespace kernels::graph {

class Program {
 public:
  using Step = std::function<void(const mkb::Op&)>;

  Buffer* scratch(int64_t bytes) { return &buffers_.emplace_back(Buffer{nullptr, round_up(bytes, Storage::kLine)}); }
  Buffer* fixed(const void* data) {
    return &buffers_.emplace_back(Buffer{const_cast<char*>(static_cast<const char*>(data))});
  }
  Buffer* input(int index) { return inputs_[index] = fixed(nullptr); }
  Buffer* output(int index) { return outputs_[index] = fixed(nullptr); }

  // Says that the next step reads or writes a tensor.
  KERNELS_SETUP Address use(const Strided& tensor) {
    if (!tensor.buffer) return {};
    if (tensor.buffer->first_step < 0) tensor.buffer->first_step = steps_.size();
    tensor.buffer->last_step = steps_.size();
    return {tensor.buffer, bytes_of(tensor.dtype, tensor.offset)};
  }

  void add(Step step) { steps_.push_back(std::move(step)); }

  // Gives each buffer, the largest first, the lowest place that is free for as long as the buffer is in use.
  KERNELS_SETUP void place_buffers() {
    std::multimap<int64_t, Buffer*, std::greater<>> waiting;
    for (Buffer& buffer : buffers_) {
      if (buffer.bytes && buffer.first_step >= 0) waiting.emplace(buffer.bytes, &buffer);
    }
    std::multimap<int64_t, Buffer*> placed;
    int64_t total = 0;
    for (const auto& [bytes, buffer] : waiting) {
      int64_t offset = 0;
      for (const auto& [start, other] : placed) {
        if (start >= offset + bytes) break;
        if (other->first_step <= buffer->last_step && buffer->first_step <= other->last_step) {
          offset = std::max(offset, start + other->bytes);
        }
      }
      placed.emplace(offset, buffer);
      total = std::max(total, offset + bytes);
    }
    memory_ = Storage(total);
    std::memset(memory_.data(), 0, total);
    for (const auto& [offset, buffer] : placed) buffer->data = memory_.data() + offset;
  }

  void run(const mkb::Op& op) const {
    for (const auto& [index, buffer] : inputs_) buffer->data = static_cast<char*>(op.input(index).data<void>());
    for (const auto& [index, buffer] : outputs_) buffer->data = static_cast<char*>(op.output(index).data<void>());
    for (const Step& step : steps_) step(op);
  }

 private:
  std::deque<Buffer> buffers_;
  std::map<int, Buffer*> inputs_, outputs_;
  std::vector<Step> steps_;
  Storage memory_;
};

}  // namespace kernels::graph
