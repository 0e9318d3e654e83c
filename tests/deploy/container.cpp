// Becomes a command, under what the compose file and Docker's defaults put on it:  container WRITABLE... -- COMMAND...
#include <sys/prctl.h>

#include <cstdio>
#include <cstring>

#include "sandbox/landlock.hpp"
#include "sandbox/seccomp.hpp"

namespace {

// `read_only: true`
char** write_only_in(char** folders) {
  constexpr long kCreateRuleset = 444, kAddRule = 445, kRestrictSelf = 446;
  const uint64_t changes = syscall(kCreateRuleset, nullptr, 0, 1) >= 2 ? 0x3ff2 : 0x1ff2;
  const int ruleset = mkb::checked(syscall(kCreateRuleset, &changes, sizeof changes, 0), "landlock");
  for (; std::strcmp(*folders, "--") != 0; ++folders) {
    const struct __attribute__((packed)) {
      uint64_t rights;
      int32_t fd;
    } rule{changes, open(*folders, O_PATH | O_CLOEXEC)};
    mkb::checked(syscall(kAddRule, ruleset, 1, &rule, 0), *folders);
  }
  mkb::checked(syscall(kRestrictSelf, ruleset, 0), "landlock");
  return folders + 1;
}

// The calls that Docker's default profile keeps from a container with no capabilities, less a few rare ones.
bool refuse_as_docker_does() {
  mkb::sandbox::Filter filter;
  const auto refuse = [&](std::initializer_list<int> calls) { filter.fail(calls, EPERM); };
  refuse({__NR_unshare, __NR_setns, __NR_chroot, __NR_pivot_root, __NR_mount, __NR_umount2, __NR_mount_setattr});
  refuse({__NR_open_tree, __NR_move_mount, __NR_fsopen, __NR_fsconfig, __NR_fsmount, __NR_fspick, __NR_quotactl});
  refuse({__NR_perf_event_open, __NR_bpf, __NR_userfaultfd, __NR_fanotify_init, __NR_open_by_handle_at, __NR_syslog});
  refuse({__NR_kcmp, __NR_pidfd_getfd, __NR_process_madvise, __NR_add_key, __NR_request_key, __NR_keyctl, __NR_acct});
  refuse({__NR_mbind, __NR_set_mempolicy, __NR_get_mempolicy, __NR_migrate_pages, __NR_move_pages});
  refuse({__NR_io_uring_setup, __NR_io_uring_enter, __NR_io_uring_register, __NR_settimeofday, __NR_clock_settime});
  refuse({__NR_init_module, __NR_finit_module, __NR_delete_module, __NR_kexec_load, __NR_reboot, __NR_swapon});
  refuse({__NR_swapoff, __NR_sethostname, __NR_setdomainname});
  filter.fail({__NR_clone3}, ENOSYS);
  filter.allow_if(__NR_clone, 0, 0, 0x7e020000);  // With no new namespace.
  filter.allow_if(__NR_personality, 0, 0, ~0x20008u);
  filter.allow_if(__NR_personality, 0, ~0u);
  refuse({__NR_clone, __NR_personality});
  return filter.install(SECCOMP_RET_ALLOW);
}

}  // namespace

int main(int, char** argv) {
  for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;) ++capability;  // Only root has any.
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  char** command = write_only_in(argv + 1);
  if (refuse_as_docker_does()) execvp(command[0], command);
  std::perror(command[0]);
  return 127;
}
