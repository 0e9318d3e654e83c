// Runs a compiler or converter in the sandbox, with the current folder as its scratch folder.
//
//   confine                                                     prints the guards that this system provides
//   confine SECONDS MEMORY FILE_SIZE READABLE... -- COMMAND...  runs the command, and exits as a shell would
//
// Nothing that the command started outlives this program, and this program does not outlive its parent.
#include <signal.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "sandbox/profiles.hpp"

namespace {

constexpr int kTimedOut = 124, kCannotRun = 125;

pid_t command_group;

void end_command(int signal) {
  kill(-command_group, SIGKILL);
  while (wait(nullptr) > 0) continue;
  _exit(signal == SIGALRM ? kTimedOut : kCannotRun);
}

[[noreturn]] void become_command(char** argv) {
  mkb::sandbox::Paths paths{{}, {"."}};
  char** word = argv + 4;
  while (std::strcmp(*word, "--") != 0) paths.readable.push_back(*word++);
  mkb::sandbox::enter(paths, std::atoll(argv[2]), std::atoll(argv[3]));
  mkb::sandbox::seal_tool();
  execv(word[1], word + 1);
  throw std::system_error(errno, std::generic_category(), word[1]);
}

int run_command(char** argv) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  command_group = mkb::checked(fork(), "fork");
  setpgid(command_group, command_group);  // In both processes, so that it holds whichever runs first.
  if (command_group == 0) become_command(argv);
  for (int number : {SIGALRM, SIGTERM, SIGINT, SIGHUP}) signal(number, end_command);
  alarm(std::atoi(argv[1]));
  int status;
  mkb::checked(waitpid(command_group, &status, 0), "waitpid");
  kill(-command_group, SIGKILL);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int print_guards() {
  constexpr int64_t kPlenty = 1 << 30;
  const int64_t files = mkb::sandbox::enter({}, kPlenty, kPlenty);
  std::printf("%d\n", static_cast<int>(files | mkb::sandbox::seal_tool()));
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return argc == 1 ? print_guards() : run_command(argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "confine: %s\n", error.what());
    return kCannotRun;
  }
}
