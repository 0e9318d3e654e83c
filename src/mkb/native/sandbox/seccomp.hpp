// Which system calls a process may make: those on a list, and no others.
#pragma once

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

namespace mkb::sandbox {

class Filter {
 public:
  Filter() {
#if defined(__x86_64__)
    constexpr uint32_t kArch = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
    constexpr uint32_t kArch = AUDIT_ARCH_AARCH64;
#endif
    // A 64-bit process can also make 32-bit calls, whose numbers mean other things.
    load(offsetof(seccomp_data, arch));
    skip_unless(kArch, 0, 1);
    decide(SECCOMP_RET_KILL_PROCESS);
  }

  void allow(std::initializer_list<int> calls) { answer(calls, SECCOMP_RET_ALLOW); }
  void fail(std::initializer_list<int> calls, int error) { answer(calls, SECCOMP_RET_ERRNO | error); }
  void pretend(std::initializer_list<int> calls) { fail(calls, 0); }
  void forbid(std::initializer_list<int> calls) { answer(calls, SECCOMP_RET_KILL_PROCESS); }

  // Allows a call when the masked low half of one argument has a given value.
  void allow_if(int call, int argument, uint32_t value, uint32_t mask = ~0u) {
    answer_if(call, argument, value, mask, SECCOMP_RET_ALLOW);
  }
  void fail_if(int call, int argument, uint32_t value, int error, uint32_t mask = ~0u) {
    answer_if(call, argument, value, mask, SECCOMP_RET_ERRNO | error);
  }

  // Allows a call when one argument is a null pointer.
  void allow_if_null(int call, int argument) {
    load(offsetof(seccomp_data, nr));
    skip_unless(call, 5);
    load(offsetof(seccomp_data, args) + 8 * argument);
    skip_unless(0, 3);
    load(offsetof(seccomp_data, args) + 8 * argument + 4);
    skip_unless(0, 1);
    decide(SECCOMP_RET_ALLOW);
  }

  // Installs the filter on every thread of the process. Returns false where the system has no seccomp.
  bool install(uint32_t otherwise) {
    decide(otherwise);
    const sock_fprog program{static_cast<unsigned short>(program_.size()), program_.data()};
    return syscall(__NR_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0;
  }

 private:
  void answer(std::initializer_list<int> calls, uint32_t action) {
    load(offsetof(seccomp_data, nr));
    for (int call : calls) {
      skip_unless(call, 1);
      decide(action);
    }
  }
  void answer_if(int call, int argument, uint32_t value, uint32_t mask, uint32_t action) {
    load(offsetof(seccomp_data, nr));
    skip_unless(call, 4);
    load(offsetof(seccomp_data, args) + 8 * argument);
    program_.push_back(BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask));
    skip_unless(value, 1);
    decide(action);
  }
  void load(uint32_t offset) { program_.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)); }
  void decide(uint32_t action) { program_.push_back(BPF_STMT(BPF_RET | BPF_K, action)); }
  void skip_unless(uint32_t value, uint8_t skip, uint8_t skip_if_equal = 0) {
    program_.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, skip_if_equal, skip));
  }

  std::vector<sock_filter> program_;
};

}  // namespace mkb::sandbox
