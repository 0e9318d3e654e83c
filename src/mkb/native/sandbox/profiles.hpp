// What each kind of program may do. No profile has a socket, or a way to signal or inspect another process.
#pragma once

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "sandbox/landlock.hpp"
#include "sandbox/limits.hpp"
#include "sandbox/seccomp.hpp"

namespace mkb::sandbox {

// The parts of the sandbox that a system may lack. Resource limits are always there.
enum Guard : int64_t { kLandlock = 1, kSeccomp = 2, kAllGuards = kLandlock | kSeccomp };

// Enters the sandbox's first stage, which limits files and resources. It must come before any thread starts.
inline int64_t enter(const Paths& paths, int64_t memory_bytes, int64_t file_bytes, int64_t reserved_bytes = 0) {
  limit_memory(memory_bytes, reserved_bytes);
  limit(RLIMIT_FSIZE, file_bytes);
  limit(RLIMIT_CORE, 0);
  checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
  return restrict_files(paths) ? kLandlock : Guard{};
}

// Allows what it takes to compute: memory, clocks, locks, and loading a library.
inline Filter computing(Filter filter = {}) {
  filter.allow({__NR_futex, __NR_sched_yield, __NR_clock_gettime, __NR_clock_getres, __NR_gettimeofday});
  filter.allow({__NR_nanosleep, __NR_clock_nanosleep, __NR_restart_syscall, __NR_getrusage, __NR_times});
  filter.allow({__NR_brk, __NR_mmap, __NR_munmap, __NR_mremap, __NR_mprotect});
  filter.allow({__NR_read, __NR_pread64, __NR_write, __NR_writev, __NR_lseek, __NR_close, __NR_getdents64});
  filter.allow({__NR_fstat, __NR_newfstatat, __NR_fstatfs, __NR_getcwd, __NR_getrandom, __NR_sysinfo, __NR_uname});
  filter.allow({__NR_rt_sigaction, __NR_rt_sigprocmask, __NR_rt_sigreturn, __NR_sigaltstack});
  filter.allow({__NR_getpid, __NR_gettid, __NR_getcpu, __NR_sched_getaffinity, __NR_exit, __NR_exit_group});
  filter.allow({__NR_getuid, __NR_geteuid, __NR_getgid, __NR_getegid});
  // Only advice that stays within the process. Other kinds take pages from the baseline's worker too, or from the
  // machine.
  constexpr int kFree = 8, kHuge = 14, kNotHuge = 15, kNoDump = 16, kPopulateRead = 22, kPopulateWrite = 23;
  filter.allow_if(__NR_madvise, 2, 0, ~3u);  // Hints of the order of access.
  for (int advice : {int{MADV_DONTNEED}, kFree, kHuge, kNotHuge, kNoDump, kPopulateRead, kPopulateWrite}) {
    filter.allow_if(__NR_madvise, 2, advice);
  }
  filter.allow_if_null(__NR_prlimit64, 2);
  return filter;
}

// Allows the calls that a new thread makes first.
inline void allow_threads_to_begin(Filter& filter) {
  constexpr int kRseq =
#if defined(__x86_64__)
      334;
#else
      293;
#endif
  filter.allow({__NR_set_robust_list, __NR_set_tid_address, kRseq});
}

inline void allow_new_threads(Filter& filter) {
  filter.allow_if(__NR_clone, 0, CLONE_THREAD, CLONE_THREAD);
  allow_threads_to_begin(filter);
}

// Allows the calls that bionic makes and glibc does not.
inline void allow_bionic(Filter& filter) {
  filter.allow_if(__NR_rt_tgsigqueueinfo, 0, getpid());  // For abort().
  filter.allow({__NR_readlinkat});                       // dlopen() asks for a library's real path.
  filter.allow({__NR_getrlimit, __NR_sched_getscheduler, __NR_sched_getparam});
  filter.fail_if(__NR_socket, 0, AF_UNIX, EPERM);  // bionic tries logcat first with any warning or failed assertion.
}

inline Filter worker(Filter filter = computing()) {
#ifdef __ANDROID__
  allow_bionic(filter);
#endif
  filter.allow_if(__NR_kill, 0, getpid());    // To stop itself after each step.
  filter.allow_if(__NR_tgkill, 0, getpid());  // For abort().
  filter.allow_if(__NR_openat, 2, O_RDONLY, O_ACCMODE | O_CREAT | O_TRUNC);
  // The C library makes these calls of its own accord, and does without them.
  filter.fail({__NR_ioctl, __NR_prctl, __NR_madvise, __NR_readlinkat, __NR_faccessat}, EPERM);
  return filter;
}

// Leaves room for `files` more descriptors, which are never given back. Loading the kernel takes the last before any of
// the kernel's code runs, so that code opens no file even where there is no Landlock, as on most phones.
inline void allow_opens(Filter& filter, int files) {
  int beyond = 0;
  for (; files > 0; ++beyond) files -= fcntl(beyond, F_GETFD) < 0;
  limit(RLIMIT_NOFILE, beyond);
  filter.pretend({__NR_close});
}

// Refuses the memory that the limits would not hold. Shared memory stays when all but a page of it is unmapped, and a
// mapping that grows down does not count as data.
inline void refuse_uncounted_memory(Filter& filter) {
  for (int flags : {MAP_SHARED | MAP_ANONYMOUS, int{MAP_GROWSDOWN}}) filter.fail_if(__NR_mmap, 3, flags, ENOMEM, flags);
}

// Closes the sockets that libraries have opened, as Android's do to reach logcat, since a kernel could write to them.
// bionic's close() would end the process for closing a descriptor that a library owns.
inline void close_sockets() {
  constexpr int kMostOpen = 256;
  for (int fd = STDERR_FILENO + 1; fd < kMostOpen; ++fd) {
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode)) syscall(__NR_close, fd);
  }
}

// Seals a worker that is about to load a kernel. Any call that is not listed raises SIGSYS, so that the kernel's author
// can be told which.
inline int64_t seal_kernel(int files = 1) {
#ifdef __ANDROID__
  close_sockets();
#endif
  Filter first;
  allow_opens(first, files);
  allow_threads_to_begin(first);  // MNN does not wait for its own threads to begin.
  refuse_uncounted_memory(first);
  return worker(computing(first)).install(SECCOMP_RET_TRAP) ? kSeccomp : Guard{};
}

// Seals a worker built with a sanitizer, whose own calls as it writes a report must fail rather than end the process.
inline int64_t seal_sanitized_kernel() { return worker().install(SECCOMP_RET_ERRNO | ENOSYS) ? kSeccomp : Guard{}; }

// Seals an engine's worker, which starts its own threads.
inline int64_t seal_baseline() {
  Filter filter = worker();
  allow_new_threads(filter);
  return filter.install(SECCOMP_RET_ERRNO | ENOSYS) ? kSeccomp : Guard{};
}

// Seals a worker in which a kernel runs inside an engine that starts threads and reads files whenever it makes a
// session.
inline int64_t seal_kernel_in_engine() {
#ifdef __ANDROID__
  close_sockets();
#endif
  Filter first;
  refuse_uncounted_memory(first);
  Filter filter = worker(computing(first));
  allow_new_threads(filter);
  return filter.install(SECCOMP_RET_ERRNO | ENOSYS) ? kSeccomp : Guard{};
}

// Seals an emulator with a kernel inside. The emulator has threads of its own, and its libraries try calls that they
// can do without.
inline int64_t seal_emulator() {
  Filter first;
  refuse_uncounted_memory(first);
  // qemu makes up some files of /proc in memory. If the call were unknown, qemu would create them in /tmp instead.
  first.fail({__NR_memfd_create}, EPERM);
  Filter start = computing(first);
  start.pretend({__NR_prctl, __NR_prlimit64, __NR_setrlimit});  // The runner asks for limits that are set already.
  Filter filter = worker(start);
  allow_new_threads(filter);
  filter.allow({__NR_execve, __NR_rt_sigsuspend});
#if defined(__x86_64__)
  filter.allow({__NR_arch_prctl, __NR_access});
#endif
  filter.forbid({__NR_socket, __NR_clone, __NR_openat, __NR_kill, __NR_tgkill});
  return filter.install(SECCOMP_RET_ERRNO | ENOSYS) ? kSeccomp : Guard{};
}

// Seals a compiler or converter, which writes files, and runs its own parts as processes that cannot leave its process
// group.
inline int64_t seal_tool() {
  Filter filter = computing();
  allow_new_threads(filter);
  filter.allow_if(__NR_clone, 0, 0, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID);
  filter.allow({__NR_execve, __NR_wait4, __NR_waitid, __NR_pipe2, __NR_dup, __NR_dup3, __NR_fcntl, __NR_ppoll});
  filter.allow({__NR_openat, __NR_faccessat, __NR_readlinkat, __NR_unlinkat, __NR_renameat, __NR_statfs});
  filter.allow({__NR_readv, __NR_pwrite64, __NR_ftruncate, __NR_umask, __NR_chdir});
  filter.fail({__NR_ioctl}, ENOTTY);
#if defined(__x86_64__)
  filter.allow({__NR_open, __NR_stat, __NR_lstat, __NR_access, __NR_readlink, __NR_unlink, __NR_rename});
  filter.allow({__NR_vfork, __NR_pipe, __NR_dup2, __NR_poll, __NR_arch_prctl, __NR_time});
#endif
  return filter.install(SECCOMP_RET_ERRNO | ENOSYS) ? kSeccomp : Guard{};
}

}  // namespace mkb::sandbox
