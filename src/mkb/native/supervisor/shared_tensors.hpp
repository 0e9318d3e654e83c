// The supervisor's view of the arena: it sets the inputs before a call, and inspects the outputs after it.
#pragma once

#include <algorithm>

#include "protocol/arena.hpp"
#include "supervisor/input_file.hpp"
#include "supervisor/outputs.hpp"
#include "supervisor/plan.hpp"
#include "supervisor/storage.hpp"

namespace mkb {

class SharedTensors {
 public:
  explicit SharedTensors(const Case& shape)
      : case_(shape),
        config_(WorkerConfig::read(shape.config)),
        outputs_(memory_file()),
        arena_(config_, inputs_.writable_fd(), outputs_.fd(), PROT_READ | PROT_WRITE),
        inputs_fd_(inputs_.hand_out()) {
    for (size_t i = 0; i < arena_.inputs.size(); ++i) {
      const std::string_view constant = shape.sources.at(i).constant;
      std::copy(constant.begin(), constant.end(), arena_.inputs[i].data);
    }
  }

  std::string_view config() const { return case_.config; }
  const Tolerance& tolerance() const { return case_.tolerance; }
  int inputs_fd() const { return inputs_fd_; }
  int outputs_fd() const { return outputs_.fd(); }
  Mailbox& mailbox() const { return *arena_.mailbox; }

  // Runs a worker's Step::Prepare, and returns the layouts that it asked for and may have. With `as_engine`, it may
  // have the engine's own.
  template <class Prepare>
  Layouts layouts_asked_in(Prepare prepare, bool as_engine) const {
    for (const auto* slots : {&arena_.inputs, &arena_.outputs}) {
      for (const Slot& slot : *slots) *slot.pack = *slot.flipped = *slot.layout = 0;
    }
    prepare();
    std::string refusal;
    const auto granted = [&](const std::vector<Slot>& slots, const std::string& kind) {
      std::vector<Storage> storages;
      for (const Slot& slot : slots) {
        const int pack = *slot.pack;
        const uint8_t flip = *slot.flipped && slot.spec->element.bytes == 1 ? 0x80 : 0;
        Storage storage{slot.kernel_packing()};
        if (*slot.layout && !storage.packing && refusal.empty()) {
          refusal = "asked for a layout that " + kind + " " + std::to_string(storages.size()) +
                    " cannot have; return mkb::Tensor::Layout::RowMajor for a tensor whose may_pack() is false";
        }
        if (as_engine && slot.spec->packing.allows(pack))
          storage = {Packing::groups_first(slot.spec->packing, pack), flip};
        storages.push_back(storage);
      }
      return storages;
    };
    return {granted(arena_.inputs, "input"), granted(arena_.outputs, "output"), refusal};
  }

  Layouts row_major() const {
    return {std::vector<Storage>(arena_.inputs.size()), std::vector<Storage>(arena_.outputs.size()), ""};
  }

  void set(const Draw& draw, const Layouts& layouts) const {
    for (const Slot& slot : arena_.outputs)
      std::fill(words(slot.begin), words(slot.end), uint32_t(slot.spec->element.unwritten));
    for (size_t i = 0; i < arena_.inputs.size(); ++i) {
      const std::vector<Distribution>& by_edge = case_.sources[i].by_edge;
      const Slot& slot = arena_.inputs[i];
      if (by_edge.empty()) continue;
      size_t first = 0;  // A tensor that a node reads twice has the same values in both places.
      while (arena_.inputs[first].spec->name != slot.spec->name) ++first;
      // An input that may be packed goes through a copy for both sides, so that both find the caches in the same state.
      const bool staged = slot.spec->packing.channels > 0 || slot.spec->may_pack;
      if (staged) staging_.resize(std::max<size_t>(staging_.size(), slot.spec->bytes()));
      char* const values = staged ? staging_.data() : slot.data;
      by_edge.at(draw.edge).fill(*slot.spec, values, subkey(draw.key, 2 + 3 * first));
      if (layouts.inputs[i].packing) {
        layouts.inputs[i].pack(*slot.spec, values, slot.data);
      } else if (staged) {
        for (int64_t at = 0, size = slot.spec->bytes(); at < size; at += kCopied) {
          std::copy_n(values + at, std::min(kCopied, size - at), slot.data + at);
        }
      }
    }
  }

  // Copies the outputs in row-major order, reusing the memory that `copies` has already.
  void copy_outputs(Outputs& copies, const Layouts& layouts) const {
    size_t count = 0;
    for (size_t i = 0; i < arena_.outputs.size(); ++i) {
      const Slot& slot = arena_.outputs[i];
      if (slot.spec->role != Role::Output) continue;
      if (count == copies.size()) copies.push_back({slot.spec->element, {}});
      std::string& copy = copies[count++].bytes;
      if (layouts.outputs[i].packing) {
        copy.resize(slot.spec->bytes());
        layouts.outputs[i].unpack(*slot.spec, slot.data, copy.data());
      } else {
        copy.assign(slot.data, slot.spec->bytes());
      }
    }
  }

  // Describes the first write into an output's margins. Empty if there was none.
  std::string overrun(const Layouts& layouts) const {
    for (size_t i = 0; i < arena_.outputs.size(); ++i) {
      const Slot& slot = arena_.outputs[i];
      const std::optional<Packing>& packing = layouts.outputs[i].packing;
      const int64_t size = packing ? packing->size() : slot.spec->size();
      const Element& element = slot.spec->element;
      const char* hit = first_written(slot.begin, slot.data, element.unwritten);
      if (hit == slot.data) hit = first_written(slot.data + size * element.bytes, slot.end, element.unwritten);
      if (hit == slot.end) continue;
      return "wrote out of bounds, to element " + std::to_string((hit - slot.data) / element.bytes) + " of output " +
             std::to_string(i) + ", which has " + std::to_string(size);
    }
    return "";
  }

 private:
  static constexpr int64_t kCopied = 1024;  // Bytes at a time. The C library would write a larger copy past the caches.

  static uint32_t* words(char* bytes) { return reinterpret_cast<uint32_t*>(bytes); }

  // Returns the first byte that no longer holds the marker, or else `end`, which is a multiple of four.
  static char* first_written(char* begin, char* end, uint32_t marker) {
    const auto intact = [&](const char* at) {
      return *at == reinterpret_cast<const char*>(&marker)[uintptr_t(at) % 4];
    };
    while (uintptr_t(begin) % 4 && intact(begin)) ++begin;
    if (uintptr_t(begin) % 4) return begin;
    return reinterpret_cast<char*>(
        std::find_if(words(begin), words(end), [&](uint32_t word) { return word != marker; }));
  }

  const Case& case_;
  const WorkerConfig config_;
  const InputFile inputs_;
  const File outputs_;
  const Arena arena_;
  const int inputs_fd_;
  mutable std::vector<char> staging_;
};

}  // namespace mkb
