// A qemu plugin that fills the trace:  -plugin plugin.so,l1=BYTES,l1_ways=N,l2=BYTES,l2_ways=N
//
// The emulated program has no say in what is counted. It is ended if it tries what would escape the count.
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <utility>

#include "sim/cache.hpp"
#include "sim/guest.hpp"
#include "sim/predictor.hpp"
#include "sim/qemu_abi.hpp"
#include "sim/windows.hpp"

namespace mkb::sim {
namespace {

using namespace qemu;

struct Translated {
  uint32_t number;
  int64_t instructions;
  std::string encoded;  // As a Window holds it.
};

// Nothing here is ever destroyed, as qemu may call back while it exits.
Trace* trace;
Caches* caches;
Predictor predictor;
uint32_t translated_blocks;
uint64_t last_access = -1;  // A line's number, followed by a bit for a store.

int64_t all_instructions;
char* guest_base;
Word clock_address;

[[noreturn]] void reject(const char* what) {
  std::snprintf(trace->broken_rule, sizeof trace->broken_rule, "%s", what);
  _exit(1);
}

void on_block(Cpu, void* data) {
  const Translated& block = *static_cast<Translated*>(data);
  all_instructions += block.instructions;
  if (!trace->counting) return;
  trace->mispredictions += !predictor.predicted(block.number);
  count_block(*trace, block.instructions, block.encoded);
}

void on_access(Cpu, Access access, Word address, void*) {
  if (guest::is_outside(address)) reject("used a wild pointer into the emulator's own memory");
  if (!trace->counting) return;
  const uint64_t line = address >> kLineBits;
  if (last_access == (line << 1 | 1)) return;
  const bool store = qemu_plugin_mem_is_store(access);
  if (std::exchange(last_access, line << 1 | store) != (line << 1 | store)) caches->access(line, store, *trace);
}

// Each zeroed line will have to be written back.
void on_zeroing(Cpu, void*) { trace->l1_lines += guest::kZeroedBytes >> kLineBits; }

// Makes a fault beyond the program's addresses final. A program that could handle such faults could search for qemu's
// memory, which otherwise lies at a random place.
void guard_faults() {
  static struct sigaction of_qemu;
  sigaction(SIGSEGV, nullptr, &of_qemu);
  struct sigaction ours = of_qemu;
  ours.sa_sigaction = [](int number, siginfo_t* info, void* context) {
    if (info->si_code > 0 && guest::is_outside(Word(info->si_addr) - Word(guest_base))) {
      signal(number, SIG_DFL);  // The access is made again, and ends the process.
    } else {
      of_qemu.sa_sigaction(number, info, context);
    }
  };
  sigaction(SIGSEGV, &ours, nullptr);
}

void on_translation(Plugin, Block* block) {
  const size_t count = qemu_plugin_tb_n_insns(block);
  if (count == 0) return;
  const Word address = qemu_plugin_tb_vaddr(block);
  char* const start = static_cast<char*>(qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, 0)));
  if (!start) return;  // The page of x86's vsyscalls, which has no code.
  guest_base = start - address;
  if (translated_blocks == 0) guard_faults();  // qemu sets its own handler after it has loaded the plugin.
  size_t size = 0;
  for (size_t i = 0; i < count; ++i) {
    Instruction* const instruction = qemu_plugin_tb_get_insn(block, i);
    const std::string_view bytes(start + size, qemu_plugin_insn_size(instruction));
    size += bytes.size();
    qemu_plugin_register_vcpu_mem_cb(instruction, on_access, kNoRegisters, kLoadsAndStores, nullptr);
    if (guest::zeroes_lines(bytes)) {
      qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_zeroing, kNoRegisters, nullptr);
    }
  }
  Writer out;
  out.integer(address);
  out.integer(count);
  out.blob({start, size});
  auto* const translated = new Translated{++translated_blocks, int64_t(count), out.bytes()};
  qemu_plugin_register_vcpu_tb_exec_cb(block, on_block, kNoRegisters, translated);
}

void on_thread(Plugin, Cpu cpu) {
  if (cpu > 0) reject("tried to start a thread, and only one is counted");
}

void on_system_call(Plugin, Cpu, int64_t number, Word, Word second, Word, Word, Word, Word, Word, Word) {
  if (number == guest::kClockGettime) clock_address = second;
  const auto among = [&](const auto& numbers) { return std::count(std::begin(numbers), std::end(numbers), number); };
  if (among(guest::kExecs)) reject("tried to run a program");  // It would run outside the emulator.
  // Writing to a file and reading it back would be a copy that costs nothing.
  if (trace->counting && among(guest::kReads)) reject("read from a file, whose cost cannot be estimated");
}

// Makes the program's clock show a nanosecond for each instruction. An engine's profile is then in instructions, and
// nothing depends on how fast this machine emulates.
void on_system_call_end(Plugin, Cpu, int64_t number, int64_t result) {
  if (number != guest::kClockGettime || result != 0) return;
  const int64_t time[] = {all_instructions / 1'000'000'000, all_instructions % 1'000'000'000};
  std::memcpy(guest_base + (clock_address << 8 >> 8), time, sizeof time);
}

void install(Plugin plugin, const std::map<std::string, int64_t>& options) {
  trace = &Trace::map(File(kTraceFd).fd());
  caches = new Caches{{options.at("l1"), int(options.at("l1_ways"))}, {options.at("l2"), int(options.at("l2_ways"))}};
  qemu_plugin_register_vcpu_init_cb(plugin, on_thread);
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
  qemu_plugin_register_vcpu_syscall_cb(plugin, on_system_call);
  qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_system_call_end);
}

}  // namespace
}  // namespace mkb::sim

extern "C" {
int qemu_plugin_version = 1;

int qemu_plugin_install(qemu::Plugin plugin, const void*, int argc, char** argv) {
  std::map<std::string, int64_t> options;
  for (int i = 0; i < argc; ++i) {
    const std::string option = argv[i];
    options[option.substr(0, option.find('='))] = std::stoll(option.substr(option.find('=') + 1));
  }
  mkb::sim::install(plugin, options);
  return 0;
}
}
