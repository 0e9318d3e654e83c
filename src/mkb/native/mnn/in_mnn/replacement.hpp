// Puts a kernel in the place of one type of operator, in the sessions of a runtime that is made here.
//
// A session first asks a geometry computer what commands an operator becomes, and then asks its backend for an
// execution of each. A geometric kernel answers the first question. For an atomic one the answer is a single command,
// the operator as it stands, and the kernel's creator answers the second.
#pragma once

#include <MNN/Interpreter.hpp>
#include <functional>

#include "in_mnn/registration.hpp"

namespace mkb::mnn {

using Tensors = std::vector<MNN::Tensor*>;

struct Replacement {
  MNN::OpType type;
  const Creator* creator;  // This or the next may be null.
  const MNN::GeometryComputer* computer;
  // Asked each time an operator of that type is resized. One that does not fit goes to whoever had the type before.
  std::function<bool(const MNN::Op*, const Tensors& inputs, const MNN::GeometryComputer::Context&)> fits;
  int float_bytes = 4;  // How the creator's executions take floats: as 4 bytes, or as halves.
};

// As MNN's schema spells it.
MNN::OpType type_named(const std::string& name);

// Makes MNN set up its tables, which all else here needs. Gives the number of channels that it packs together on this
// CPU, and throws if its layouts are not those of our headers.
int start_mnn();

// For good. No session may be resizing meanwhile.
void install(Replacement replacement);

// The entries for `type` in MNN's two tables of geometry computers.
std::array<std::shared_ptr<MNN::GeometryComputer>*, 2> geometry_entries(int type);

// The fp32 backend that a session has besides the one that it asked for. Null if there is no memory left.
MNN::CPUBackend* cpu_backend_of(MNN::GeometryComputer::Context& context);

// MNN's own runtime, in which alone replacements take hold.
MNN::RuntimeInfo create_runtime(const MNN::ScheduleConfig& config);

}  // namespace mkb::mnn
