// Overrides one virtual function of an object that MNN made.
//
// A wrapper around MNN's backend would not do: MNN casts the backend that it is given to its own CPUBackend, as when
// it clones a convolution. So the object stays MNN's, and gets a copy of its table of virtual functions with one entry
// changed. The layout is that of the Itanium C++ ABI, which gcc and clang follow on x86-64 and on arm64.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>

namespace mkb::mnn {

template <auto Member, class Type = decltype(Member)>
class Virtual;

template <auto Member, class Class, class Result, class... Arguments>
class Virtual<Member, Result (Class::*)(Arguments...) const> : public Virtual<Member, Result (Class::*)(Arguments...)> {
};

template <auto Member, class Class, class Result, class... Arguments>
class Virtual<Member, Result (Class::*)(Arguments...)> {
 public:
  using Function = Result (*)(Class*, Arguments...);

  // Where the function stands in the table that `object` has now.
  static Function* entry(const Class* object) { return table(object) + index(); }

  // Every object gets the same `replacement`.
  static void override_in(Class* object, Function replacement) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (*entry(object) == replacement) return;
    const auto [found, is_new] = copies_.try_emplace(table(object));
    Copy& copy = found->second;
    if (is_new) {
      std::memcpy(copy.data() + 1, table(object) - kBefore, (copy.size() - 1) * sizeof(Function));
      copy[0] = *entry(object);
      copy[1 + kBefore + index()] = replacement;
    }
    const Function* start = copy.data() + 1 + kBefore;
    std::memcpy(static_cast<void*>(object), &start, sizeof start);
  }

  // What `object`, which has been through override_in(), would have called.
  static Function original(const Class* object) { return table(object)[-kBefore - 1]; }

 private:
  // The original function, the two words that come before any table, and more entries than MNN's classes have.
  static constexpr int kBefore = 2;
  using Copy = std::array<Function, 1 + kBefore + 32>;

  static Function* table(const Class* object) {
    Function* start;
    std::memcpy(&start, static_cast<const void*>(object), sizeof start);
    return start;
  }

  // A pointer to a virtual member begins with the entry's offset, to which x86-64 adds one.
  static size_t index() {
    const auto member = Member;
    uintptr_t offset;
    std::memcpy(&offset, &member, sizeof offset);
    return offset / sizeof(Function);
  }

  // Never destroyed, since an app's sessions may outlive this library's statics.
  static inline std::mutex& mutex_ = *new std::mutex;
  static inline auto& copies_ = *new std::map<const Function*, Copy>;
};

}  // namespace mkb::mnn
