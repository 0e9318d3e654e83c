// A whole model, run as an app runs it: in any precision and layout, and so with its inputs and outputs copied.
// optimize/race.py is the other end.
#pragma once

#include <optional>

#include "baseline/session.hpp"

namespace mkb {

class Survey {
 public:
  // A brief asks for one with an attribute that no ONNX node has, whose value is these flags.
  enum Flags : int64_t { kLowPrecision = 1, kProfile = 2 };

  static std::optional<int64_t> flags_in(const Brief& brief) {
    Reader in(brief.attributes);
    if (in.integer() != 1 || in.blob() != "mkb.survey") return std::nullopt;
    in.integer();  // The attribute's type.
    return in.integer();
  }

  Survey(const Brief& brief, const Arena& arena, int64_t flags) : brief_(brief), arena_(arena), flags_(flags) {}

  void load(const char* model) { session_.load(model); }

  void prepare() {
    session_.open(brief_.threads, flags_ & kLowPrecision ? MNN::kLowPrecision : MNN::kHighPrecision);
    session_.resize(brief_.inputs);
    for (const Slot& slot : arena_.inputs) inputs_.push_back(port(slot));
    if (flags_ & kProfile) return;
    for (const Slot& slot : arena_.outputs) outputs_.push_back(port(slot));
  }

  void run() const {
    for (const Port& input : inputs_) input.own->copyFromHostTensor(input.shared);
    flags_& kProfile ? write_profile(session_.run_in_steps()) : session_.run();
    for (const Port& output : outputs_) output.own->copyToHostTensor(output.shared);
  }

  std::string profile() const { return ""; }

 private:
  struct Port {
    MNN::Tensor *own, *shared;
  };

  Port port(const Slot& slot) const {
    MNN::Tensor* own = &session_.tensor(*slot.spec);
    MNN::Tensor* shared = MNN::Tensor::createHostTensorFromDevice(own, false);
    bind(*shared, slot, 8);
    return {own, shared};
  }

  // Into the only output, since a model's operators are too many for a note.
  void write_profile(const std::vector<StockSession::Operator>& steps) const {
    Writer out;
    out.list(steps, [&](const StockSession::Operator& step) {
      out.blob(step.name);
      out.blob(step.type);
      out.integer(step.elapsed_ns);
    });
    const Slot& slot = arena_.outputs.at(0);
    if (int64_t(out.bytes().size()) > slot.spec->bytes()) {
      throw std::runtime_error("its " + std::to_string(steps.size()) + " operators are too many to profile");
    }
    out.bytes().copy(slot.data, out.bytes().size());
  }

  const Brief& brief_;
  const Arena& arena_;
  const int64_t flags_;
  StockSession session_;
  std::vector<Port> inputs_, outputs_;
};

}  // namespace mkb
