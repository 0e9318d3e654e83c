// A worker process, which runs only inside step().
#pragma once

#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <atomic>
#include <optional>

#include "supervisor/shared_tensors.hpp"
#include "supervisor/tracing.hpp"

namespace mkb {

// How a worker came to a premature end.
struct Failure {
  enum Kind : int64_t { Exited, Signalled, TimedOut, BrokeRule };
  Kind kind;
  Step step;
  int64_t code;  // The exit status, or the signal.
  std::string note;
};

struct Timing {
  int64_t inner_ns;  // By the worker's clock, which leaves out the cost of waking it.
  int64_t outer_ns;  // By the supervisor's clock, which a kernel cannot reach.
  int64_t cpu_ns;    // What the system charged to all of the worker's threads. 0 if it will not say.
};

class Child {
 public:
  // `tracing` is null unless the worker is an emulator with our plugin.
  Child(const std::vector<std::string>& command, const SharedTensors& tensors, const Tracing* tracing,
        int64_t step_limit_ns)
      : command_(command),
        tensors_(tensors),
        tracing_(tracing),
        step_limit_ns_(step_limit_ns),
        printed_(memory_file()) {}
  Child(const Child&) = delete;
  ~Child() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // Lets the worker take one step, the first of which starts it. Throws a Failure unless it ends the step by stopping.
  Timing step(Step step) {
    Mailbox& mailbox = tensors_.mailbox();
    mailbox.step = step;
    mailbox.elapsed_ns = mailbox.broke_rule = mailbox.note[0] = 0;
    if (tracing_) tracing_->begin(step);
    if (step == Step::Start) spawn();
    // The step limit is for the kernel, and a short limit should not fail the start of an interpreter.
    arm_deadline(step == Step::Start ? kStartLimitNs : step_limit_ns_);
    int status;
    const int64_t start = now_ns();
    if (step != Step::Start) kill(pid_, SIGCONT);
    checked(waitpid(pid_, &status, WUNTRACED), "waitpid");
    const int64_t outer_ns = now_ns() - start;
    arm_deadline(0);

    if (!WIFSTOPPED(status)) pid_ = 0;
    if (timed_out_.exchange(false)) throw Failure{Failure::TimedOut, step, 0, ""};
    if (const std::string rule = tracing_ ? tracing_->broken_rule(step) : ""; !rule.empty()) {
      throw Failure{Failure::BrokeRule, step, 0, rule};
    }
    if (WIFSTOPPED(status)) return {mailbox.elapsed_ns, outer_ns, new_cpu_ns()};
    if (mailbox.broke_rule) throw Failure{Failure::BrokeRule, step, 0, note()};
    if (WIFSIGNALED(status)) throw Failure{Failure::Signalled, step, WTERMSIG(status), note()};
    throw Failure{Failure::Exited, step, WEXITSTATUS(status), note()};
  }

  pid_t pid() const { return pid_; }

  // Returns a figure of the worker's memory, by its name in /proc, or 0 if the system will not say.
  int64_t memory_bytes(const std::string& name) const {
    const File file(open(("/proc/" + std::to_string(pid_) + "/status").c_str(), O_RDONLY | O_CLOEXEC));
    const std::string status = file.fd() < 0 ? "" : read_all(file.fd());
    const size_t at = status.find("\n" + name + ":");
    return at == std::string::npos ? 0 : std::atoll(&status[at + name.size() + 2]) * 1024;
  }

  std::string profile() const {
    const Mailbox& mailbox = tensors_.mailbox();
    return {mailbox.profile, std::min<size_t>(mailbox.profile_bytes, sizeof mailbox.profile)};
  }

  std::string note() const {
    const Mailbox& mailbox = tensors_.mailbox();
    return {mailbox.note, strnlen(mailbox.note, sizeof mailbox.note)};
  }

  // Returns the start of what the worker printed.
  std::string printed() const {
    std::string text(kPrintedBytes, '\0');
    text.resize(checked(pread(printed_.fd(), text.data(), text.size(), 0), "pread"));
    return text;
  }

 private:
  static constexpr int64_t kStartLimitNs = 30'000'000'000;
  static constexpr size_t kPrintedBytes = 4096;

  void spawn() {
    const File config = memory_file();
    write_all(config.fd(), tensors_.config());
    lseek(config.fd(), 0, SEEK_SET);
    std::vector<char*> argv;
    for (const std::string& word : command_) argv.push_back(const_cast<char*>(word.c_str()));
    argv.push_back(nullptr);

    const pid_t parent = getpid();
    // After fork(), each of our pages would fault once more, some of them between timed calls.
    const pid_t child = vfork();
    if (child == 0) become_worker(argv.data(), config.fd(), parent);
    pid_ = checked(child, "vfork");
  }

  [[noreturn, gnu::noinline]] void become_worker(char** argv, int config_fd, pid_t parent) const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    // Move the descriptors out of the way first, since one may sit on the number that another is due to get.
    int files[] = {config_fd,
                   printed_.fd(),
                   printed_.fd(),
                   tensors_.inputs_fd(),
                   tensors_.outputs_fd(),
                   tracing_ ? tracing_->fd() : -1};
    static_assert(kInputsFd == 3 && kOutputsFd == 4 && kTraceFd == 5);
    const int last = tracing_ ? kTraceFd : kOutputsFd;
    for (int fd = 0; fd <= last; ++fd) files[fd] = fcntl(files[fd], F_DUPFD_CLOEXEC, last + 1);
    for (int fd = 0; fd <= last; ++fd) dup2(files[fd], fd);
    char* no_environment[] = {nullptr};
    execve(argv[0], argv, no_environment);
    perror(argv[0]);
    _exit(127);
  }

  // Returns the worker's CPU time since the last call of this function.
  int64_t new_cpu_ns() {
    clockid_t clock;
    timespec used;
    if (clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &used) != 0) return 0;
    const int64_t total_ns = used.tv_sec * int64_t{1'000'000'000} + used.tv_nsec;
    return total_ns - std::exchange(cpu_ns_, total_ns);
  }

  // Kills the worker after `ns`. Zero disarms the deadline.
  void arm_deadline(int64_t ns) const {
    running_ = pid_;
    struct sigaction action{};
    action.sa_flags = SA_RESTART;
    action.sa_handler = [](int) {
      timed_out_ = true;
      kill(running_, SIGKILL);
    };
    sigaction(SIGALRM, &action, nullptr);
    itimerval timer{};
    timer.it_value.tv_sec = ns / 1'000'000'000;
    timer.it_value.tv_usec = ns % 1'000'000'000 / 1000;
    setitimer(ITIMER_REAL, &timer, nullptr);
  }

  static inline std::atomic<pid_t> running_{0};
  static inline std::atomic<bool> timed_out_{false};

  const std::vector<std::string>& command_;
  const SharedTensors& tensors_;
  const Tracing* const tracing_;
  const int64_t step_limit_ns_;
  const File printed_;
  pid_t pid_ = 0;
  int64_t cpu_ns_ = 0;
};

}  // namespace mkb
