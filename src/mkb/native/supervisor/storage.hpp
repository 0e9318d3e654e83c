// Converts between row-major tensors and packed ones. The supervisor does it, so that no kernel runs off the clock.
#pragma once

#include <optional>

#include "protocol/worker_config.hpp"

namespace mkb {

// How a worker has one tensor.
struct Storage {
  std::optional<Packing> packing;  // None for row-major.
  uint8_t flip = 0;  // The bits that differ in each packed element. MNN on x86 has int8 as unsigned, offset by 128.

  void pack(const TensorSpec& spec, const char* row_major, char* packed) const {
    as_elements(spec, row_major, packed, [&](const auto* from, auto* to, auto bits) { packing->pack(from, to, bits); });
  }

  void unpack(const TensorSpec& spec, const char* packed, char* row_major) const {
    as_elements(spec, packed, row_major,
                [&](const auto* from, auto* to, auto bits) { packing->unpack(from, to, bits); });
  }

 private:
  // Calls act(from, to, flip) with unsigned integers of the elements' size.
  template <class Act>
  void as_elements(const TensorSpec& spec, const char* from, char* to, Act act) const {
    const auto as = [&](auto bits) {
      act(reinterpret_cast<const decltype(bits)*>(from), reinterpret_cast<decltype(bits)*>(to), bits);
    };
    spec.element.bytes == 4 ? as(uint32_t{0}) : spec.element.bytes == 2 ? as(uint16_t{0}) : as(flip);
  }
};

struct Layouts {
  std::vector<Storage> inputs, outputs;
  std::string refusal;  // Describes a layout that the worker asked for and may not have.
};

}  // namespace mkb
