// The loop that the kernel's worker and the baseline's worker both run, so that both are timed by the same code.
//
// A worker ends each step by stopping its whole process, and the supervisor asks for the next by continuing it. So
// no thread of a worker runs while inputs change or outputs are read, or outside the supervisor's own clock.
#pragma once

#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>

#include <cstdarg>
#include <cstdio>
#include <new>

#include "protocol/arena.hpp"

namespace mkb {

class Worker {
 public:
  Worker() : config(WorkerConfig::read(read_all(STDIN_FILENO))), arena(config, kInputsFd, kOutputsFd, PROT_READ) {
    for (int fd : {STDIN_FILENO, kInputsFd, kOutputsFd}) close(fd);
    setvbuf(stdout, nullptr, _IONBF, 0);  // What was printed just before a crash matters most.
#ifdef __ANDROID__
    // bionic's handlers would start the system's crash reporter, which the sandbox takes for a broken rule.
    for (int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}) signal(number, SIG_DFL);
#endif
#ifdef M_DECAY_TIME
    mallopt(M_DECAY_TIME, 1);  // As Android does for apps. Otherwise its allocator gives freed pages back at once.
#endif
  }

  __attribute__((format(printf, 2, 3))) void note(const char* format, ...) const {
    va_list values;
    va_start(values, format);
    vsnprintf(arena.mailbox->note, sizeof arena.mailbox->note, format, values);
    va_end(values);
  }

  struct OperatorTime {
    std::string name, type;
    int64_t elapsed_ns;
  };

  static void write_times(Writer& out, const std::vector<OperatorTime>& operators) {
    out.list(operators, [&](const OperatorTime& each) {
      out.blob(each.name);
      out.blob(each.type);
      out.integer(each.elapsed_ns);
    });
  }

  // Answers Step::Profile.
  void report(const std::vector<OperatorTime>& operators) const {
    Writer out;
    write_times(out, operators);
    report_encoded(out);
  }

  void report_encoded(const Writer& out) const {
    if (out.bytes().size() > sizeof arena.mailbox->profile)
      throw std::runtime_error("it has too many operators to profile");
    arena.mailbox->profile_bytes = out.bytes().copy(arena.mailbox->profile, out.bytes().size());
  }

  // Calls act(step) for each step that the supervisor asks for, until the supervisor ends the process.
  template <class Act>
  [[noreturn]] void serve(int64_t guards, Act act) const {
    serve(guards, [](Step) {}, act, [](Step) {});
  }

  // Also calls `before` and `after` around each step. They are off the worker's clock but on the supervisor's, so they
  // are of use only to an engine.
  template <class Before, class Act, class After>
  [[noreturn]] void serve(int64_t guards, Before before, Act act, After after) const {
    Mailbox& mailbox = *arena.mailbox;
    mailbox.guards = guards;
    const pid_t self = getpid();
    try {
      while (true) {
        kill(self, SIGSTOP);
        const Step step = mailbox.step;
        before(step);
        const int64_t start = now_ns();
        act(step);
        mailbox.elapsed_ns = now_ns() - start;
        after(step);
      }
    } catch (...) {
      die_of_exception();
    }
  }

  // Notes the current exception and exits. Any thread may call it, inside a catch block.
  [[noreturn]] void die_of_exception() const {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      note("ran out of memory (the limit is %d MiB)", static_cast<int>(config.memory_limit >> 20));
    } catch (const std::exception& error) {
      note("threw an exception: %s", error.what());
    } catch (...) {
      note("threw an exception");
    }
    _exit(1);
  }

  const WorkerConfig config;
  const Arena arena;
};

}  // namespace mkb
