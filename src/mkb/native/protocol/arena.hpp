// The memory that the supervisor shares with its workers. The kernel and the baseline compute on the very same pages,
// so alignment, page colouring and cache state cannot favour either.
#pragma once

#include <sys/mman.h>

#include <optional>

#include "protocol/posix.hpp"
#include "protocol/worker_config.hpp"

namespace mkb {

// A worker finds its config on standard input, and the arena's two files here.
constexpr int kInputsFd = 3;
constexpr int kOutputsFd = 4;

enum class Step : int64_t { Start, Idle, Load, Prepare, Run, Profile, ConvertInputs, ConvertOutputs };

// What the supervisor and a worker tell each other. A kernel can write here, so the supervisor trusts none of it once a
// kernel is loaded.
struct Mailbox {
  Step step;               // What the supervisor asks for.
  int64_t elapsed_ns;      // How long the step took, by the worker's clock.
  int64_t guards;          // The parts of the sandbox that are in force.
  int64_t broke_rule;      // Whether `note` describes a broken rule, as against a crash.
  char note[2048];         // Why the worker ended.
  int64_t converts_edges;  // Set by an engine, as it prepares, that needs the steps which convert around each run.
  int64_t profile_bytes;
  char profile[2 << 20];  // The result of Step::Profile. Its pages cost nothing until then.
};

// One tensor, with a margin on each side, between two inaccessible fences.
struct Slot {
  static constexpr int64_t kMargin = 256;
  static constexpr int64_t kFence = 1 << 20;

  const TensorSpec* spec;
  char* begin;
  char* data;
  char* end;
  int8_t* pack;     // A worker that wants the tensor packed says here, as it prepares, how many channels go together.
  int8_t* flipped;  // And here, for packed bytes, whether it has them offset by 128, which flips their top bit.
  int8_t* layout;   // A portable kernel's worker says here instead which mkb::Tensor::Layout it wants.

  // Returns the packing of the layout that a kernel asked for, if it may have that layout.
  std::optional<Packing> kernel_packing() const {
    constexpr int kLayouts = 5;
    const int asked = *layout;
    if (!spec->may_pack || asked < 1 || asked >= kLayouts) return std::nullopt;
    return Packing::of_layout(Planes::of(spec->shape), asked);
  }

  // Returns how many elements a portable kernel has in the slot.
  int64_t kernel_size() const {
    const std::optional<Packing> packing = kernel_packing();
    return packing ? packing->size() : spec->size();
  }
};

class Arena {
 public:
  // Whoever may write the inputs owns the two files, and makes them long enough. Untouched pages cost nothing.
  Arena(const WorkerConfig& config, int inputs_fd, int outputs_fd, int input_protection)
      : owns_files_(input_protection & PROT_WRITE) {
    constexpr int kWritable = PROT_READ | PROT_WRITE;
    const int64_t slots = config.inputs.size() + config.outputs.size();  // Each has three bytes after the mailbox.
    mailbox = reinterpret_cast<Mailbox*>(map(outputs_fd, whole_pages(sizeof(Mailbox) + 3 * slots), kWritable));
    for (const TensorSpec& spec : config.inputs) inputs.push_back(place(spec, inputs_fd, input_protection));
    for (const TensorSpec& spec : config.outputs) outputs.push_back(place(spec, outputs_fd, kWritable));
  }
  Arena(const Arena&) = delete;
  ~Arena() {
    for (const auto& [begin, length] : reserved_) munmap(begin, length);
  }

  Mailbox* mailbox;
  std::vector<Slot> inputs, outputs;

 private:
  static int64_t whole_pages(int64_t bytes) {
    const int64_t page = sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
  }

  Slot place(const TensorSpec& spec, int fd, int protection) {
    const int64_t index = inputs.size() + outputs.size();
    // Tensors that all began at the same offset in a page would fight over the same cache sets.
    const int64_t lead = Slot::kMargin + index % 4 * 1088;
    const int64_t length = whole_pages(lead + spec.bytes_in_any_layout() + Slot::kMargin);
    char* begin = map(fd, length, protection);
    int8_t* wishes = reinterpret_cast<int8_t*>(mailbox + 1) + 3 * index;
    return {&spec, begin, begin + lead, begin + length, wishes, wishes + 1, wishes + 2};
  }

  char* map(int fd, int64_t length, int protection) {
    const int64_t fenced = length + 2 * Slot::kFence;
    char* outer = mapped(mmap(nullptr, fenced, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    reserved_.emplace_back(outer, fenced);
    const int64_t offset = std::exchange(next_offset_, next_offset_ + length);
    if (owns_files_) checked(ftruncate(fd, next_offset_), "ftruncate");
    return mapped(mmap(outer + Slot::kFence, length, protection, MAP_SHARED | MAP_FIXED, fd, offset));
  }

  static char* mapped(void* address) {
    checked(address == MAP_FAILED ? -1 : 0, "mmap");
    return static_cast<char*>(address);
  }

  const bool owns_files_;
  std::vector<std::pair<char*, int64_t>> reserved_;
  int64_t next_offset_ = 0;
};

}  // namespace mkb
