// The part of qemu's plugin interface that we use, since Debian ships no header for it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace qemu {

using Plugin = uint64_t;
using Cpu = unsigned;
using Access = uint32_t;
using Word = uint64_t;
struct Block;
struct Instruction;

constexpr int kNoRegisters = 0, kLoadsAndStores = 3;

extern "C" {
void qemu_plugin_register_vcpu_init_cb(Plugin, void (*)(Plugin, Cpu));
void qemu_plugin_register_vcpu_tb_trans_cb(Plugin, void (*)(Plugin, Block*));
void qemu_plugin_register_vcpu_tb_exec_cb(Block*, void (*)(Cpu, void*), int flags, void* data);
void qemu_plugin_register_vcpu_insn_exec_cb(Instruction*, void (*)(Cpu, void*), int flags, void* data);
void qemu_plugin_register_vcpu_mem_cb(Instruction*, void (*)(Cpu, Access, Word address, void*), int flags, int kinds,
                                      void* data);
void qemu_plugin_register_vcpu_syscall_cb(Plugin, void (*)(Plugin, Cpu, int64_t number, Word, Word, Word, Word, Word,
                                                           Word, Word, Word));
void qemu_plugin_register_vcpu_syscall_ret_cb(Plugin, void (*)(Plugin, Cpu, int64_t number, int64_t result));

size_t qemu_plugin_tb_n_insns(const Block*);
Word qemu_plugin_tb_vaddr(const Block*);
Instruction* qemu_plugin_tb_get_insn(const Block*, size_t index);
size_t qemu_plugin_insn_size(const Instruction*);
void* qemu_plugin_insn_haddr(const Instruction*);
bool qemu_plugin_mem_is_store(Access);
}

}  // namespace qemu
