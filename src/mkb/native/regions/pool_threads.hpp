// Runs a portable kernel's parallel loops on an engine's pool of threads.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mkb/kernel.hpp>
#include <mutex>

namespace mkb::regions {

class PoolThreads : public detail::Threads {
 public:
  void run(int64_t tasks, void (*call)(const void*, int64_t), const void* closure) final {
    if (busy_.exchange(true)) {  // A loop inside another, which a pool cannot take.
      for (int64_t i = 0; i < tasks; ++i) call(closure, i);
      return;
    }
    std::atomic<int64_t> next{0};
    std::exception_ptr failure;
    std::mutex failing;
    const auto work = [&] {
      try {
        for (int64_t i = next++; i < tasks; i = next++) call(closure, i);
      } catch (...) {
        const std::lock_guard<std::mutex> lock(failing);
        failure = std::current_exception();
      }
    };
    on_threads(static_cast<int>(std::min<int64_t>(count(), tasks)), std::ref(work));
    busy_ = false;
    if (failure) std::rethrow_exception(failure);
  }

 protected:
  using Work = std::function<void()>;

  ~PoolThreads() = default;

  // Calls `work` that many times, at once if the pool can, and waits. `work` does not throw.
  virtual void on_threads(int count, const Work& work) = 0;

 private:
  std::atomic<bool> busy_{false};
};

}  // namespace mkb::regions
