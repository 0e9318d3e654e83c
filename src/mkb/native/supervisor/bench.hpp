// The supervisor's view of the arena: it sets the inputs before a call, and inspects the outputs after it.
#pragma once

#include <fcntl.h>

#include <algorithm>

#include "protocol/arena.hpp"
#include "supervisor/outputs.hpp"
#include "supervisor/packing.hpp"
#include "supervisor/plan.hpp"

namespace mkb {

class Bench {
 public:
  explicit Bench(const Case& shape)
      : case_(shape),
        brief_(Brief::read(shape.brief)),
        inputs_(memory_file()),
        outputs_(memory_file()),
        arena_(brief_, inputs_.fd(), outputs_.fd(), PROT_READ | PROT_WRITE),
        read_only_inputs_(read_only(inputs_)) {
    for (const File* file : {&inputs_, &outputs_}) checked(ftruncate(file->fd(), arena_.file_size()), "ftruncate");
    for (size_t i = 0; i < arena_.inputs.size(); ++i) {
      const std::string_view constant = shape.sources.at(i).constant;
      std::copy(constant.begin(), constant.end(), arena_.inputs[i].data);
    }
  }

  std::string_view brief() const { return case_.brief; }
  int inputs_fd() const { return read_only_inputs_.fd(); }
  int outputs_fd() const { return outputs_.fd(); }
  Mailbox& mailbox() const { return *arena_.mailbox; }

  // Runs a worker's Step::Prepare, and returns the layouts that it asked for and may have.
  template <class Prepare>
  Layouts layouts_asked_in(Prepare prepare, bool may_pack) const {
    for (const auto* slots : {&arena_.inputs, &arena_.outputs}) {
      for (const Slot& slot : *slots) *slot.pack = 0;
    }
    prepare();
    const auto granted = [&](const std::vector<Slot>& slots) {
      Packs packs;
      for (const Slot& slot : slots) {
        const int pack = *slot.pack;
        packs.push_back(may_pack && slot.spec->packing.allows(pack) ? pack : 0);
      }
      return packs;
    };
    return {granted(arena_.inputs), granted(arena_.outputs)};
  }

  Layouts row_major() const { return {Packs(arena_.inputs.size()), Packs(arena_.outputs.size())}; }

  void set(const Draw& draw, const Layouts& layouts) const {
    for (const Slot& slot : arena_.outputs) std::fill(words(slot.begin), words(slot.end), kUnwritten);
    for (size_t i = 0; i < arena_.inputs.size(); ++i) {
      const std::vector<Distribution>& by_edge = case_.sources[i].by_edge;
      const Slot& slot = arena_.inputs[i];
      if (by_edge.empty()) continue;
      size_t first = 0;  // A tensor that a node reads twice has the same values in both places.
      while (arena_.inputs[first].spec->name != slot.spec->name) ++first;
      // An input that may be packed goes through a copy for both sides, so that both find the caches in the same state.
      const bool staged = slot.spec->packing.channels > 0;
      if (staged) staging_.resize(std::max<size_t>(staging_.size(), slot.spec->size()));
      uint32_t* const values = staged ? staging_.data() : words(slot.data);
      by_edge.at(draw.edge).fill(values, slot.spec->size(), subkey(draw.key, 2 + 3 * first));
      if (layouts.inputs[i]) {
        pack_channels(slot.spec->packing, layouts.inputs[i], values, words(slot.data));
      } else if (staged) {
        for (int64_t at = 0, size = slot.spec->size(); at < size; at += kCopied) {
          std::copy_n(values + at, std::min(kCopied, size - at), words(slot.data) + at);
        }
      }
    }
  }

  // Uses the memory that `copies` has already.
  void copy_outputs(Outputs& copies, const Layouts& layouts) const {
    size_t count = 0;
    for (size_t i = 0; i < arena_.outputs.size(); ++i) {
      const Slot& slot = arena_.outputs[i];
      if (slot.spec->role != Role::Output) continue;
      if (count == copies.size()) copies.push_back({slot.spec->dtype == 0, {}});
      std::vector<uint32_t>& copy = copies[count++].words;
      if (layouts.outputs[i]) {
        copy.resize(slot.spec->size());
        unpack_channels(slot.spec->packing, layouts.outputs[i], words(slot.data), copy.data());
      } else {
        copy.assign(words(slot.data), words(slot.data) + slot.spec->size());
      }
    }
  }

  // Describes the first write into an output's margins. Empty if there was none.
  std::string overrun(const Layouts& layouts) const {
    const auto written = [](uint32_t word) { return word != kUnwritten; };
    for (size_t i = 0; i < arena_.outputs.size(); ++i) {
      const Slot& slot = arena_.outputs[i];
      const int64_t size = layouts.outputs[i] ? slot.spec->packing.size(layouts.outputs[i]) : slot.spec->size();
      uint32_t* const data = words(slot.data);
      uint32_t* hit = std::find_if(words(slot.begin), data, written);
      if (hit == data) hit = std::find_if(data + size, words(slot.end), written);
      if (hit == words(slot.end)) continue;
      return "wrote out of bounds, to element " + std::to_string(hit - data) + " of output " + std::to_string(i) +
             ", which has " + std::to_string(size);
    }
    return "";
  }

 private:
  static constexpr int64_t kCopied = 256;  // Words at a time. The C library would write a larger copy past the caches.

  static uint32_t* words(char* bytes) { return reinterpret_cast<uint32_t*>(bytes); }

  // A descriptor whose mappings cannot be made writable, whatever the kernel calls. Linux before 5.1 lacks the seal,
  // and Android's SELinux policy may refuse to open a memory file again.
  static File read_only(const File& file) {
    constexpr int kAddSeals = 1033, kSealFutureWrite = 0x10;
    if (fcntl(file.fd(), kAddSeals, kSealFutureWrite) == 0) return File(fcntl(file.fd(), F_DUPFD_CLOEXEC, 0));
    return File(checked(open(("/proc/self/fd/" + std::to_string(file.fd())).c_str(), O_RDONLY | O_CLOEXEC), "reopen"));
  }

  const Case& case_;
  const Brief brief_;
  const File inputs_, outputs_;
  const Arena arena_;
  const File read_only_inputs_;
  mutable std::vector<uint32_t> staging_;
};

}  // namespace mkb
