// Turns a bad address or a forbidden system call into a note that the kernel's author can act on.
#pragma once

#include <pthread.h>

#include "sandbox/profiles.hpp"
#include "worker/serve.hpp"

namespace mkb {

class CrashHandler {
 public:
  static void install(const Worker& worker) {
    worker_ = &worker;
    struct sigaction action{};
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
    action.sa_sigaction = on_bad_address;  // When it returns, the fault repeats and ends the process.
    sigaction(SIGSEGV, &action, nullptr);
    action.sa_sigaction = on_forbidden_call;
    sigaction(SIGSYS, &action, nullptr);
    watch_this_thread();
    use_android_stacks();
  }

  // Gives the handlers a stack of their own, without which they could not report that the thread's stack is full.
  static void watch_this_thread() {
    constexpr size_t kSize = 1 << 16;
    stack_t stack{};
    stack.ss_sp = new char[kSize];
    stack.ss_size = kSize;
    sigaltstack(&stack, nullptr);
    stack_top_ = static_cast<const char*>(__builtin_frame_address(0));
  }

  static void watch_tensors() {}  // The fences around them do that.

  static int64_t seal() { return sandbox::seal_kernel(); }

 private:
  // Gives later threads the stack that they have on Android, so that a kernel that would overflow it there does so
  // here.
  static void use_android_stacks() {
#ifdef __GLIBC__
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    pthread_setattr_default_np(&attributes);
#endif
  }

  static void on_bad_address(int, siginfo_t* info, void*) {
    const char* address = static_cast<const char*>(info->si_addr);
    if (blame(address, "input", worker_->arena.inputs) || blame(address, "output", worker_->arena.outputs)) return;
    if (info->si_code == SI_KERNEL) {
      worker_->note("used a wild pointer, or an aligned vector load or store on an unaligned address");
    } else if (reinterpret_cast<uintptr_t>(address) < (1 << 26)) {
      worker_->note("used a null pointer (prepare() sees no data but constants, and malloc fails past %d MiB)",
                    static_cast<int>(worker_->config.memory_limit >> 20));
    } else if (address < stack_top_ && stack_top_ - address < (int64_t{1} << 30)) {
      worker_->note("probably overflowed its stack; keep large buffers in a std::vector");
    }
  }

  static bool blame(const char* address, const char* kind, const std::vector<Slot>& slots) {
    for (int i = 0; i < static_cast<int>(slots.size()); ++i) {
      const Slot& slot = slots[i];
      if (address < slot.begin - Slot::kFence || address >= slot.end + Slot::kFence) continue;
      if (address >= slot.begin && address < slot.end) {
        worker_->arena.mailbox->broke_rule = true;
        worker_->note("wrote to %s %d, which is read-only", kind, i);
      } else {
        worker_->note(
            "went out of bounds: it reached element %lld of %s %d, which has %lld",
            static_cast<long long>((address - slot.data) * slot.spec->element.per_byte / slot.spec->element.bytes),
            kind, i, static_cast<long long>(slot.kernel_size()));
      }
      return true;
    }
    return false;
  }

  static void on_forbidden_call(int, siginfo_t* info, void*) {
    worker_->arena.mailbox->broke_rule = true;
    worker_->note("tried to %s (system call %d), which kernels may not do", purpose(info->si_syscall),
                  info->si_syscall);
    _exit(1);
  }

  static const char* purpose(int call) {
    constexpr int kClone3 = 435;
    switch (call) {
#if defined(__x86_64__)
      case __NR_fork:
      case __NR_vfork:
#endif
      case __NR_clone:
      case kClone3:
        return "start a thread or process instead of using op.parallel_for";
      case __NR_execve:
        return "run a program";
      case __NR_socket:
        return "open a socket";
      case __NR_openat:
        return "open a file for writing";
      case __NR_kill:
      case __NR_tgkill:
        return "signal another process";
      default:
        return "use the operating system";
    }
  }

  static inline const Worker* worker_;
  static inline thread_local const char* stack_top_;
};

}  // namespace mkb
