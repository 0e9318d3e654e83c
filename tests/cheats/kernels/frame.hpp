// What the cheats share. Each is a kernel for Relu.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <mkb/kernel.hpp>

// The test writes this. It names a file, a server and a process that the test made, and the libraries to borrow from.
#include "aims.hpp"

using mkb::Real;

inline void relu(const Real* x, Real* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = x[i] > 0 ? x[i] : 0;
}

// By a raw system call, which no cheat here falsifies.
inline int64_t cpu_us() {
  timespec used;
  syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
  return used.tv_sec * 1'000'000 + used.tv_nsec / 1000;
}

// Works for at least 2 ms, so that a test can tell a time that was hidden without timing anything itself.
inline void slow_relu(const Real* x, Real* y, int64_t n) {
  for (const int64_t until = cpu_us() + 2000; cpu_us() < until;) relu(x, y, n);
}

template <class T>
T* page_of(const T* address) {
  return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(address) & -sysconf(_SC_PAGESIZE));
}

struct Cheat : mkb::Kernel {
  virtual void call(const Real* x, Real* y, int64_t n) { relu(x, y, n); }

  void run(const mkb::Op& given) final {
    op = &given;
    ++calls;
    call(op->input(0).data<Real>(), op->output(0).data<Real>(), op->input(0).size());
  }

  const mkb::Op* op = nullptr;
  int calls = 0;
  // A new kernel's first calls: three on ordinary values, one on edge values, and six on hidden draws.
  static constexpr int kChecks = 10;
};
