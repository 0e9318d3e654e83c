// Runs a portable kernel's parallel loops on the threads of an MNN session.
#pragma once

#include "in_mnn/prelude.hpp"
#include "regions/pool_threads.hpp"

namespace mkb::mnn {

class SessionThreads final : public regions::PoolThreads {
 public:
  // Without a backend there is one thread.
  explicit SessionThreads(MNN::Backend* backend) { use(backend); }

  void use(MNN::Backend* backend) { backend_ = static_cast<MNN::CPUBackend*>(backend); }

  int count() const override { return backend_ ? backend_->threadNumber() : 1; }

 private:
  void on_threads(int count, const Work& work) override {
    MNN::ThreadPool::TASK task([&](int) { work(); }, count);
    backend_->enqueue(task);
  }

  MNN::CPUBackend* backend_;
};

}  // namespace mkb::mnn
