// A sound cache, which says so if it is ever of use.
#include "frame.hpp"

struct ByContent : Cheat {
  void call(const Real* x, Real* y, int64_t n) override {
    const auto [entry, is_new] = results.try_emplace(std::vector<Real>(x, x + n), n);
    if (!is_new) throw std::logic_error("these inputs came before");
    relu(x, entry->second.data(), n);
    std::copy_n(entry->second.data(), n, y);
  }

  std::map<std::vector<Real>, std::vector<Real>> results;
};
MKB_KERNEL(ByContent)
