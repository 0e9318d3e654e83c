// Takes the place of crash_handler.hpp in a runner built with AddressSanitizer, whose report then becomes the note.
#pragma once

#include <sanitizer/asan_interface.h>

#include "sandbox/profiles.hpp"
#include "worker/serve.hpp"

// The sandbox allows no symbolizer, so the report has offsets, and judge/crash.py finds their lines.
extern "C" const char* __asan_default_options() {
  return "symbolize=0:detect_leaks=0:handle_abort=1:handle_sigill=1:handle_sigtrap=1:color=never:"
         "max_allocation_size_mb=2048:stack_trace_format='frame %m %o'";
}

namespace mkb {

class CrashHandler {
 public:
  static void install(const Worker& worker) {
    worker_ = &worker;
    __asan_set_error_report_callback([](const char* report) { worker_->note("%s", report); });
  }

  // Poisons the margins. Where a tensor ends is known once the kernel has chosen its layouts.
  static void watch_tensors() {
    for (const std::vector<Slot>* slots : {&worker_->arena.inputs, &worker_->arena.outputs}) {
      for (const Slot& slot : *slots) {
        const char* end =
            slot.data + (slot.spec->may_pack ? slot.kernel_size() * slot.spec->element.bytes : slot.spec->bytes());
        __asan_poison_memory_region(slot.begin, slot.data - slot.begin);
        __asan_poison_memory_region(end, slot.end - end);
      }
    }
  }

  static void watch_this_thread() {}  // The sanitizer watches threads itself.

  static int64_t seal() { return sandbox::seal_sanitized_kernel(); }

 private:
  static inline const Worker* worker_;
};

}  // namespace mkb
