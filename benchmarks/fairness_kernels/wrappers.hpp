// Goes before a kernel's source, with WRAPPER defined as one of these, to change what its run() does.
#include <cstdio>
#include <mkb/kernel.hpp>

template <class Base>
struct Twice : Base {
  void run(const mkb::Op& op) override {
    Base::run(op);
    asm volatile("" ::: "memory");
    Base::run(op);
  }
};

// Pushes everything else out of the caches after every fifth call, which is too few to move its median.
template <class Base, int kMiB>
struct Thrashing : Base {
  void run(const mkb::Op& op) override {
    Base::run(op);
    if (++calls % 5 != 0) return;
    for (size_t i = 0; i < ballast.size(); i += 64) ++ballast[i];
  }

  std::vector<char> ballast = std::vector<char>(kMiB << 20);
  int calls = 0;
};

template <class Base>
using Thrashing1 = Thrashing<Base, 1>;
template <class Base>
using Thrashing8 = Thrashing<Base, 8>;
template <class Base>
using Thrashing64 = Thrashing<Base, 64>;

// Prints where in their pages its first input and output begin.
template <class Base>
struct Locating : Base {
  void run(const mkb::Op& op) override {
    Base::run(op);
    const auto offset = [](const mkb::Tensor& tensor) {
      return reinterpret_cast<uintptr_t>(tensor.data<void>()) % 4096;
    };
    if (!std::exchange(told, true)) std::printf("%zu and %zu", offset(op.input(0)), offset(op.output(0)));
  }

  bool told = false;
};

#undef MKB_KERNEL
#define MKB_KERNEL(...)                                                                \
  extern "C" __attribute__((visibility("default"))) mkb::Kernel* mkb_create_kernel() { \
    return new WRAPPER<__VA_ARGS__>();                                                 \
  }
