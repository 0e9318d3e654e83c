// The supervisor's end of an emulated worker's trace.
#pragma once

#include "protocol/arena.hpp"
#include "protocol/trace.hpp"

namespace mkb {

class Tracing {
 public:
  // Without `counted`, the plugin only enforces its rules.
  explicit Tracing(bool counted) : counted_(counted), file_(memory_file()), trace_(Trace::map(file_.fd())) {
    checked(ftruncate(file_.fd(), sizeof(Trace)), "ftruncate");
  }
  Tracing(const Tracing&) = delete;
  ~Tracing() { trace_.unmap(); }

  int fd() const { return file_.fd(); }
  void begin(Step step) const {
    if (step != Step::ConvertOutputs) return trace_.begin_step(counted_ && step == Step::Run);
    trace_.counting = false;  // The counts of the run before it are still to be read.
  }

  // Returns how the worker tried to escape the count, or nothing. DC ZVA is the one store that the plugin cannot check,
  // and it cannot clear the counts without clearing the flag beside them.
  std::string broken_rule(Step step) const {
    return counted_ && step == Step::Run && !trace_.counting ? "cleared the emulator's counts" : trace_.broken_rule;
  }

  // Makes the later steps quicker to emulate.
  void stop_counting() { counted_ = false; }

  int64_t latest_instructions() const { return trace_.instructions; }
  std::string latest() const { return trace_.encoded(); }

 private:
  bool counted_;
  const File file_;
  Trace& trace_;
};

}  // namespace mkb
