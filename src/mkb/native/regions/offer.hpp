// A kernel, as it is offered for the regions that name it.
#pragma once

#include <functional>
#include <mkb/kernel.hpp>
#include <string>

namespace mkb::regions {

// Called each time that a region is resized, with why the engine's operators compute it, or with nothing if the kernel
// does.
using Report = std::function<void(const std::string& passed_because)>;

struct Offer {
  std::function<Kernel*()> create;
  bool takes_halves;
  Report report;
};

}  // namespace mkb::regions
