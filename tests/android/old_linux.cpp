// Runs a command as on the Linux of Android 9, which has no Landlock and cannot seal a file against future writes.
#include "sandbox/profiles.hpp"

int main(int, char** argv) {
  constexpr int kCreateRuleset = 444, kAddSeals = 1033;
  mkb::sandbox::Filter filter;
  filter.fail({kCreateRuleset}, ENOSYS);
  filter.fail_if(__NR_fcntl, 1, kAddSeals, EINVAL);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return filter.install(SECCOMP_RET_ALLOW) ? execv(argv[1], argv + 1) : 1;
}
