// Runs a portable kernel's parallel loops on the threads of an MNN session.
#pragma once

#include <atomic>
#include <mutex>

#include "in_mnn/prelude.hpp"

namespace mkb::mnn {

class SessionThreads final : public detail::Threads {
 public:
  // Without a backend there is one thread.
  explicit SessionThreads(MNN::Backend* backend) { use(backend); }

  void use(MNN::Backend* backend) { backend_ = static_cast<MNN::CPUBackend*>(backend); }

  int count() const override { return backend_ ? backend_->threadNumber() : 1; }

  void run(int64_t tasks, void (*call)(const void*, int64_t), const void* closure) override {
    if (busy_.exchange(true)) {  // A loop inside another, which MNN's pool cannot take.
      for (int64_t i = 0; i < tasks; ++i) call(closure, i);
      return;
    }
    std::atomic<int64_t> next{0};
    std::exception_ptr failure;
    std::mutex failing;
    const auto work = [&](int) {
      try {
        for (int64_t i = next++; i < tasks; i = next++) call(closure, i);
      } catch (...) {
        const std::lock_guard<std::mutex> lock(failing);
        failure = std::current_exception();
      }
    };
    MNN::ThreadPool::TASK task(std::ref(work), static_cast<int>(std::min<int64_t>(count(), tasks)));
    backend_->enqueue(task);
    busy_ = false;
    if (failure) std::rethrow_exception(failure);
  }

 private:
  MNN::CPUBackend* backend_;
  std::atomic<bool> busy_{false};
};

}  // namespace mkb::mnn
