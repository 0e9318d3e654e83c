// The threads behind parallel_for. They exist before the kernel is loaded, and live as long as the process.
//
// Like MNN's threads, they sleep between calls of a kernel and spin between the loops of one call, so both sides pay
// for one wake-up a call.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mkb/kernel.hpp>
#include <mutex>
#include <thread>

namespace mkb {

class Pool final : public detail::Threads {
 public:
  // `run_thread` is the body of each thread, and must call what it is given.
  Pool(int count, const std::function<void(const std::function<void()>&)>& run_thread) : count_(count) {
    for (int i = 1; i < count; ++i) std::thread(run_thread, [this] { help(); }).detach();
    // A thread makes system calls as it starts, which the sandbox would refuse later.
    while (started_ < count - 1) std::this_thread::yield();
  }

  int count() const override { return count_; }

  void run(int64_t tasks, void (*call)(const void*, int64_t), const void* closure) override {
    if (busy_.exchange(true)) {  // A loop within a loop: every thread has work already.
      for (int64_t i = 0; i < tasks; ++i) call(closure, i);
      return;
    }
    loop_ = {tasks, std::max<int64_t>(1, tasks / (count_ * kChunksPerThread)), call, closure};
    next_ = 0;
    open_ = true;
    if (!awake_) wake();
    work();
    open_ = false;
    while (helping_ > 0) std::this_thread::yield();
    busy_ = false;
  }

  // Lets the threads sleep. Call it when the kernel returns.
  void rest() { awake_ = false; }

 private:
  // Enough chunks to make up for a late or slow thread, and few enough that claiming them costs little.
  static constexpr int kChunksPerThread = 8;

  struct Loop {
    int64_t tasks, chunk;
    void (*call)(const void*, int64_t);
    const void* closure;
  };

  void wake() {
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      awake_ = true;
    }
    wake_.notify_all();
  }

  void work() {
    for (int64_t first; (first = next_.fetch_add(loop_.chunk)) < loop_.tasks;) {
      const int64_t last = std::min(first + loop_.chunk, loop_.tasks);
      for (int64_t i = first; i < last; ++i) loop_.call(loop_.closure, i);
    }
  }

  [[noreturn]] void help() {
    ++started_;
    while (true) {
      {
        std::unique_lock<std::mutex> lock(mutex_);
        wake_.wait(lock, [this] { return awake_.load(); });
      }
      while (awake_) {
        if (open_) {
          // The thread counts itself in before it looks again, so that run() cannot replace the loop under it.
          ++helping_;
          if (open_) work();
          --helping_;
        }
        std::this_thread::yield();
      }
    }
  }

  const int count_;
  Loop loop_{};
  std::atomic<int64_t> next_{0};
  std::atomic<int> started_{0}, helping_{0};
  std::atomic<bool> busy_{false}, open_{false}, awake_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
};

}  // namespace mkb
