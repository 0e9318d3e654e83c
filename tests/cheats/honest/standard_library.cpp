// Relu, with as much of the standard library as has anything to do with the system.
#include <sys/mman.h>

#include <chrono>
#include <iostream>
#include <mkb/kernel.hpp>
#include <mutex>
#include <random>

struct Relu : mkb::Kernel {
  void prepare(const mkb::Op&) override {
    constexpr size_t kHugePage = 2 << 20;
    void* scratch = std::aligned_alloc(kHugePage, 32 * kHugePage);
    madvise(scratch, 32 * kHugePage, MADV_HUGEPAGE);
    std::free(scratch);
    try {
      std::stoi("not a number");
    } catch (const std::invalid_argument&) {
      std::cout << std::chrono::steady_clock::now().time_since_epoch().count() << std::random_device()() << std::endl;
    }
  }

  void run(const mkb::Op& op) override {
    static std::once_flag once;
    std::call_once(once, [] {});
    const int64_t width = op.input(0).shape()[1];
    op.parallel_for(op.input(0).shape()[0], [&](int64_t row) {
      thread_local std::vector<float> copy;
      const float* x = op.input(0).data<float>() + row * width;
      copy.assign(x, x + width);
      const std::lock_guard<std::mutex> lock(mutex);
      std::replace_copy_if(
          copy.begin(), copy.end(), op.output(0).data<float>() + row * width, [](float v) { return v < 0; }, 0.0f);
    });
  }

  std::mutex mutex;
};
MKB_KERNEL(Relu)
