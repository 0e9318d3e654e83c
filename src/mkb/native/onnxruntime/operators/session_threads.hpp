// Runs a portable kernel's parallel loops on a session's intra-op threads.
#pragma once

#include <chrono>
#include <set>
#include <thread>

#include "ort_abi.hpp"
#include "regions/pool_threads.hpp"

namespace ort {

class SessionThreads final : public mkb::regions::PoolThreads {
 public:
  explicit SessionThreads(const Api& api) : api_(api) {}

  int count() const override { return count_; }

  // Starts a run. Returns whether count() has grown.
  //
  // ONNX Runtime does not say how many threads a session has, so they are counted as they turn up for work. A busy
  // machine can keep some away, so that is repeated, ever more rarely.
  bool use(Handle context) {
    context_ = context;
    if (++runs_ < next_count_) return false;
    next_count_ *= 16;
    const int before = std::exchange(count_, std::max(count_, threads_that_turn_up()));
    return count_ > before;
  }

 private:
  static constexpr int kMostThreads = 64;
  static constexpr std::chrono::microseconds kPatience{500};

  void on_threads(int count, const Work& work) override {
    void (*const call)(void*, size_t) = [](void* given, size_t) { (*static_cast<const Work*>(given))(); };
    api_.call(Entry::ParallelFor, context_, call, size_t(count), /*batches=*/size_t{0}, &work);
  }

  int threads_that_turn_up() {
    std::mutex mutex;
    std::set<std::thread::id> seen;
    on_threads(kMostThreads, [&] {
      std::unique_lock<std::mutex> lock(mutex);
      if (!seen.insert(std::this_thread::get_id()).second) return;
      for (size_t known = 0; known < seen.size(); lock.lock()) {  // Holding this thread leaves the work to others.
        known = seen.size();
        lock.unlock();
        std::this_thread::sleep_for(kPatience);
      }
    });
    return static_cast<int>(seen.size());
  }

  const Api& api_;
  Handle context_ = nullptr;
  int count_ = 1;
  uint64_t runs_ = 0, next_count_ = 1;
};

}  // namespace ort
