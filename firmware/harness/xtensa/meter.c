/* A plugin for qemu-xtensa: the stopwatch of port.h, and checks of alignment and of reads from flash.
 * Each STOP() adds two uint32_t to standard output: the instructions since START(), and how far
 * down the stack they read or wrote. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Distributions do not ship qemu-plugin.h. */
typedef void on_block_t(uint64_t id, void *block);
typedef void on_run_t(unsigned cpu, void *data);
typedef void on_access_t(unsigned cpu, uint32_t access, uint64_t address, void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, on_block_t *);
void qemu_plugin_register_vcpu_insn_exec_cb(void *instruction, on_run_t *, int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(void *instruction, on_access_t *, int flags, int kinds, void *data);
size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
void *qemu_plugin_insn_haddr(const void *instruction);
size_t qemu_plugin_insn_size(const void *instruction);
unsigned qemu_plugin_mem_size_shift(uint32_t access);

int qemu_plugin_version = PLUGIN_VERSION; /* QEMU refuses one that is too old or too new. */

enum { READS_AND_WRITES = 3, LARGEST_STACK = 8 << 20 };
enum { FLASH_START = 0x20200000, FLASH_BYTES = 1 << 24 }; /* Where flash.ld puts an ESP8266's tables */

static uint32_t instructions, last_address, stack_top, stack_depth;
static uint32_t runaway; /* The most instructions with no START() or STOP() */

static void fail(const char *why)
{
    fprintf(stderr, "%s\n", why);
    _exit(EXIT_FAILURE);
}

static void on_instruction(unsigned cpu, void *unused)
{
    if (++instructions > runaway) {
        fail("a call did not return");
    }
}

static void on_start(unsigned cpu, void *unused)
{
    instructions = stack_depth = 0;
    stack_top = last_address;
}

static void on_stop(unsigned cpu, void *unused)
{
    const uint32_t measured[] = {instructions, stack_depth};
    if (write(STDOUT_FILENO, measured, sizeof measured) != sizeof measured) {
        fail("the replies could not be written");
    }
    instructions = 0;
}

static void on_access(unsigned cpu, uint32_t access, uint64_t address, void *unused)
{
    if (address & ((1u << qemu_plugin_mem_size_shift(access)) - 1)) {
        fail("an unaligned access");
    }
    if (address - FLASH_START < FLASH_BYTES && qemu_plugin_mem_size_shift(access) != 2) {
        fail("a read of less than a word from flash");
    }
    last_address = (uint32_t)address;
    const uint32_t depth = stack_top - last_address;
    if (depth < LARGEST_STACK && depth > stack_depth) {
        stack_depth = depth;
    }
}

static on_run_t *action(const void *instruction)
{
    const void *code = qemu_plugin_insn_haddr(instruction);
    if (qemu_plugin_insn_size(instruction) != 3) {
        return on_instruction;
    } else if (memcmp(code, "\x10\x81\x30", 3) == 0) { /* xor a8, a1, a1 */
        return on_start;
    }
    return memcmp(code, "\x00\x80\x30", 3) == 0 ? on_stop : on_instruction; /* xor a8, a0, a0 */
}

static void on_block(uint64_t id, void *block)
{
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
        void *instruction = qemu_plugin_tb_get_insn(block, i);
        qemu_plugin_register_vcpu_insn_exec_cb(instruction, action(instruction), 0, NULL);
        qemu_plugin_register_vcpu_mem_cb(instruction, on_access, 0, READS_AND_WRITES, NULL);
    }
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
    sscanf(argv[0], "runaway=%u", &runaway);
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_block);
    return 0;
}
