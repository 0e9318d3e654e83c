// Finds where a kernel's time goes: a timer interrupts the kernel, and notes its place. profiling/samples.py reads the
// report.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unwind.h>

#include <atomic>
#include <map>

#include "worker/serve.hpp"

namespace mkb {

class Sampler {
 public:
  // Starts the timer, which the sandbox would refuse later. A worker that is judged or timed has no timer.
  static void install(const Worker& worker) {
    if (!worker.config.sampled) return;
    samples_.resize(kMostSamples);
    sampled_ = pthread_self();
    _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);  // It sets itself up once.
    struct sigaction action{};
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    action.sa_sigaction = on_tick;
    sigaction(SIGALRM, &action, nullptr);
    // The timers of CPU time tick only every few milliseconds.
    const itimerval every{{0, kPeriodUs}, {0, kPeriodUs}};
    checked(setitimer(ITIMER_REAL, &every, nullptr), "setitimer");
  }

  // Answers Step::Profile by calling `run` again and again. `commands` are the times of the engine's commands, if the
  // kernel runs inside one. Only the calling thread is sampled, so its waiting for the others shows too.
  template <class Run>
  static void report(const Worker& worker, const char* library, Run run,
                     const std::vector<Worker::OperatorTime>& commands = {}) {
    find(library);
    taken_ = 0;
    const int64_t until = now_ns() + kStepNs;
    do {
      sampling_ = true;
      run();
      sampling_ = false;
    } while (now_ns() < until);

    std::map<std::pair<int64_t, std::string>, int64_t> counts;
    for (size_t i = 0; i < taken_; ++i) {
      const auto [at, own] = samples_[i];
      ++counts[{own ? int64_t(own - base_) : -1, at == own ? "" : library_at(at)}];
    }
    Writer out;
    out.list(counts, [&](const auto& entry) {
      out.integer(entry.first.first);
      out.blob(entry.first.second);
      out.integer(entry.second);
    });
    Worker::write_times(out, commands);
    worker.report_encoded(out);
  }

 private:
  static constexpr int kPeriodUs = 97, kMostSamples = 1 << 14;
  static constexpr int64_t kStepNs = 50'000'000;

  struct Sample {
    uintptr_t at;
    uintptr_t own;  // The same if that is the kernel's code, or else within the kernel's call that led there, or 0.
  };

  // Notes the addresses of the kernel's code.
  static void find(const char* library) {
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t, void* wanted) {
          if (!info->dlpi_name || file_name(info->dlpi_name) != file_name(static_cast<const char*>(wanted))) return 0;
          base_ = info->dlpi_addr;
          for (int i = 0; i < info->dlpi_phnum; ++i) {
            const auto& segment = info->dlpi_phdr[i];
            if (segment.p_type == PT_LOAD) size_ = std::max<uintptr_t>(size_, segment.p_vaddr + segment.p_memsz);
          }
          return 1;
        },
        const_cast<char*>(library));
  }

  static std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

  static std::string library_at(uintptr_t address) {
    Dl_info info;
    return dladdr(reinterpret_cast<void*>(address), &info) && info.dli_fname ? file_name(info.dli_fname) : "?";
  }

  static bool is_own(uintptr_t address) { return address - base_ < size_; }

  static void on_tick(int, siginfo_t*, void* context) {
    if (!sampling_ || !pthread_equal(pthread_self(), sampled_) || taken_ == samples_.size()) return;
    const mcontext_t& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
    const uintptr_t at = registers.gregs[REG_RIP];
    const uintptr_t back = is_own(at) ? 0 : own_return_address();
#else
    // Android's unwinder makes system calls that a kernel may not. The link register does for memcpy and for maths.
    const uintptr_t at = registers.pc, back = registers.regs[30];
#endif
    samples_[taken_++] = {at, is_own(at) ? at : is_own(back) ? back - 1 : 0};
  }

  [[maybe_unused]] static uintptr_t own_return_address() {
    uintptr_t found = 0;
    _Unwind_Backtrace(
        [](_Unwind_Context* frame, void* address) {
          return is_own(*static_cast<uintptr_t*>(address) = _Unwind_GetIP(frame)) ? _URC_END_OF_STACK : _URC_NO_REASON;
        },
        &found);
    return found;
  }

  static inline std::vector<Sample> samples_;
  static inline std::atomic<size_t> taken_{0};
  static inline std::atomic<bool> sampling_{false};
  static inline pthread_t sampled_;
  static inline uintptr_t base_ = 0, size_ = 0;
};

}  // namespace mkb
